// Files that survive a crash. A failure of the system throws std::system_error with the file's name.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace pinnfleet {

class File {
 public:
  // `update` creates a missing file and keeps an existing one's contents; `replace` empties it.
  enum class Mode { read, update, replace };

  File(std::filesystem::path path, Mode mode);
  // For a file that the user named: throws an InputError if it is no regular file or cannot be read.
  static File input(const std::filesystem::path& path);
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;
  void resize(std::uint64_t size) const;
  // These two are safe to call from several threads.
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t count) const;
  void write(std::uint64_t offset, std::string_view bytes) const;
  // Returns once the disk has what was written.
  void sync() const;
  // An exclusive lock that ends when the file is closed or the process dies. False if another holds it.
  [[nodiscard]] bool try_lock() const;
  // The same text as content_hash gives for the contents.
  [[nodiscard]] std::string hash() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

// Takes the place of `path`, whole, at commit(). Until then a crash leaves what was there before.
class AtomicFile {
 public:
  static constexpr std::string_view suffix = ".partial";

  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void append(std::string_view bytes);
  void commit();

 private:
  void flush();

  std::filesystem::path target_;
  File file_;
  std::uint64_t written_ = 0;
  std::string buffer_;
};

void write_atomically(const std::filesystem::path& path, std::string_view contents);
// Makes the creation, renaming and removal of the folder's entries durable.
void sync_folder(const std::filesystem::path& folder);

// All of a text file that the user named, which may be a pipe. Throws an InputError, also beyond 256 MB.
std::string read_input(const std::filesystem::path& path);
// "xxh64:" and 16 hexadecimal digits.
std::string content_hash(std::string_view bytes);

}  // namespace pinnfleet
