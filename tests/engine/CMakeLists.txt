pinnfleet_test(engine_tests
  SOURCES device_check_test.cpp job_test.cpp runs_table_test.cpp study_test.cpp verdict_test.cpp
  LIBRARIES pinnfleet_engine)
