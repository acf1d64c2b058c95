add_library(pinnfleet_report STATIC
  figure.cpp marks.cpp markup.cpp page.cpp plot.cpp ruler.cpp
  job_report.cpp phase_plane.cpp run_figures.cpp success.cpp survey.cpp
  fit_report.cpp solve_report.cpp
  regimes_report.cpp tsne.cpp)
target_link_libraries(pinnfleet_report PUBLIC pinnfleet_engine pinnfleet_regimes
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
set_target_properties(pinnfleet_report PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(pinnfleet_report PRIVATE $<$<CONFIG:Release>:-O1>)
