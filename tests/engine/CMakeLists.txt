pinnfleet_test(engine_tests
  SOURCES device_check_test.cpp job_test.cpp runs_table_test.cpp study_test.cpp verdict_test.cpp
  LIBRARIES pinnfleet_engine)

pinnfleet_test(solver_tests SOURCES fit_data_test.cpp fit_test.cpp solve_test.cpp LIBRARIES pinnfleet_engine)
target_compile_definitions(solver_tests PRIVATE PINNFLEET_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
