#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace regraft {

/// A file's bytes, mapped read-only. A small file or a pipe is read instead.
class MappedFile {
 public:
  /// Throws Error with the path and the system's reason.
  static std::shared_ptr<const MappedFile> open(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  MappedFile() = default;
  std::string_view bytes_;
  std::string copy_;
  bool mapped_ = false;
};

/// A file that appears under its name, by rename, only at `commit`. Dropping it before that leaves nothing behind.
/// It takes the permissions of a file that it replaces. A device or a pipe is written to directly.
/// Every call throws Error with the path and the system's reason.
class OutputFile {
 public:
  enum class Link : std::uint8_t { Follow, Replace };  ///< What to do if the path is a symbolic link.

  explicit OutputFile(std::filesystem::path path, Link link = Link::Follow);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Whether it is a device or a pipe, and so has no folder for other files to lie in.
  bool is_stream() const { return target_.empty(); }
  /// The name that it will have.
  const std::filesystem::path& target() const { return target_; }
  /// Gives it the owner and the permissions of `other`, if that exists.
  void take_permissions(const std::filesystem::path& other) const;

  void write(std::string_view bytes);
  /// Long pieces of a MappedFile go from file to file inside the kernel.
  void write(std::span<const std::string_view> pieces);
  void commit();
  void commit_as_new();  ///< Refuses to replace a file.

 private:
  template <class Create>
  void name_temporary(Create create);

  std::filesystem::path path_;
  std::filesystem::path target_;
  std::string temporary_;
  int descriptor_ = -1;
};

std::filesystem::path folder_of(const std::filesystem::path& path);  ///< "." for a bare name.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Tells of work on that many bytes of mapped files, so that their pages do not all stay resident.
void note_bytes_touched(std::size_t bytes);
/// Memory that the system can move to a nameless file in $TMPDIR or /var/tmp. Null if there is no room there.
std::shared_ptr<std::byte[]> allocate_on_disk(std::size_t size);

}  // namespace regraft
