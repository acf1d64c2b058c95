// Outside models against the values of XPPAUT and of SciPy. Skipped where the folder of cases is absent.
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "systems/reference.hpp"
#include "tests/systems/support.hpp"

namespace pinnfleet::test {
namespace {

class Cases : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(PINNFLEET_CASES)) GTEST_SKIP() << "no folder " << PINNFLEET_CASES;
  }

  // The rows of a folder's expected.csv, which has no quotes. The first field becomes the model's path.
  static std::vector<std::vector<std::string>> expected_rows(const std::string& name) {
    const auto folder = std::filesystem::path(PINNFLEET_CASES) / name;
    std::ifstream file(folder / "expected.csv");
    std::vector<std::vector<std::string>> rows;
    std::string line;
    for (file >> line >> std::ws; std::getline(file, line);) {
      std::istringstream fields(line);
      rows.emplace_back();
      for (std::string field; std::getline(fields, field, ',');) rows.back().push_back(field);
      rows.back()[0] = folder / rows.back()[0];
    }
    EXPECT_FALSE(rows.empty());
    return rows;
  }

  static Values state_at(const Model& model, double time) {
    return integrate_reference(model, model.defaults, Values{time}).states;
  }
};

TEST_F(Cases, XppautFilesGiveItsValuesOrAreRefused) {
  for (const auto& row : expected_rows("xppaut")) {
    if (!row[1].empty()) {
      EXPECT_THAT(error_of([&] { return load_model(row[0]); }),
                  testing::ContainsRegex("not supported: [^;]*" + row[1]));
      continue;
    }
    std::istringstream numbers(row[2]);
    EXPECT_THAT(state_at(load_model(row[0]), 1), close_to(Values(std::istream_iterator<double>(numbers), {}), 1e-5))
        << row[0];
  }
}

TEST_F(Cases, TheReferenceAgreesWithScipy) {
  for (const auto& row : expected_rows("solve")) {
    const Model model = load_model(row[0]);
    const double value = state_at(model, std::stod(row[1])).at(model.state_index(row[2]));
    EXPECT_NEAR(value, std::stod(row[3]), 1e-6 * std::stod(row[4])) << row[0] << " at " << row[1];
  }
}

}  // namespace
}  // namespace pinnfleet::test
