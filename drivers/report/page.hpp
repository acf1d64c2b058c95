// A self-contained report.html, built from top to bottom. All text is plain text, and is escaped here.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/report/plot.hpp"

namespace pinnfleet::report {

struct Table {
  std::vector<std::string> header;  // none if empty
  std::vector<std::vector<std::string>> rows{};
};

class Page {
 public:
  explicit Page(std::string_view title);

  void heading(std::string_view text, int level = 2);
  void paragraph(std::string_view text);
  // A column of numbers is aligned to the right.
  void table(const Table& table);
  void code(std::string_view text);
  // `name` gives the SVG file's, made safe and distinct. A figure without panels is left out.
  void figure(std::string_view name, const Figure& figure, std::string_view caption);
  // What `contents` adds is hidden until the reader clicks on the summary.
  void folded(std::string_view summary, const std::function<void()>& contents);

  [[nodiscard]] std::string html() const;
  // Writes report.html, and each figure into report-figures/, from which an earlier report's figures are removed.
  void write(const std::filesystem::path& folder) const;

 private:
  std::string title_;
  std::string body_;
  std::map<std::string, std::string> figures_;  // SVG by name
};

}  // namespace pinnfleet::report
