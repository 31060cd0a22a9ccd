#include "support/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "support/fail.hpp"

namespace regraft {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kSmallestMapping = std::size_t{64} << 10;
constexpr std::size_t kShortestKernelCopy = std::size_t{64} << 10;

[[noreturn]] void fail_system(std::string_view action, const fs::path& path, int code = errno) {
  fail("cannot {} {}: {}", action, path.string(), std::generic_category().message(code));
}

struct Descriptor {
  int number;
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) ::close(number);
  }
};

/// Every mapping of a file, so that a run of bytes can be traced back to its file, and its pages be given up.
class Mappings {
 public:
  struct Place {
    int descriptor;  // Negative unless the file was kept open.
    off64_t offset;
  };

  static Mappings& instance() {
    static auto* const mappings = new Mappings;  // Never destroyed: a static object may hold a mapped file.
    return *mappings;
  }

  /// Null on failure. Takes over the descriptor of a file to be read, while few are open.
  void* map(Descriptor& file, std::size_t size, bool is_writable) {
    constexpr std::size_t kMostOpenFiles = 64;  // A model can have a data file for each tensor.
    void* const start = ::mmap(nullptr, size, PROT_READ | (is_writable ? PROT_WRITE : 0),
                               is_writable ? MAP_SHARED : MAP_PRIVATE, file.number, 0);
    if (start == MAP_FAILED) return nullptr;
    const std::scoped_lock lock(mutex_);
    const bool stays_open = !is_writable && entries_.size() < kMostOpenFiles;
    entries_[static_cast<char*>(start)] = {size, stays_open ? std::exchange(file.number, -1) : -1};
    return start;
  }

  void unmap(const void* start) {
    const std::scoped_lock lock(mutex_);
    const auto entry = entries_.find(start);
    if (entry->second.descriptor >= 0) ::close(entry->second.descriptor);
    ::munmap(entry->first, entry->second.size);
    entries_.erase(entry);
  }

  std::optional<Place> find(const char* byte) {
    const std::scoped_lock lock(mutex_);
    auto entry = entries_.upper_bound(byte);
    if (entry == entries_.begin()) return std::nullopt;
    const std::size_t offset = std::uintptr_t(byte) - std::uintptr_t((--entry)->first);
    if (offset >= entry->second.size) return std::nullopt;
    return Place{entry->second.descriptor, static_cast<off64_t>(offset)};
  }

  /// Now and then hands all pages back to the files, which keep their contents, so that work which passes over every
  /// weight once does not leave them all resident.
  void note_touched(std::size_t bytes) {
    constexpr std::size_t kInterval = std::size_t{16} << 20;
    const std::scoped_lock lock(mutex_);
    touched_ += bytes;
    if (touched_ < kInterval) return;
    touched_ = 0;
    for (const auto& [start, entry] : entries_) ::madvise(start, entry.size, MADV_DONTNEED);
  }

 private:
  struct Entry {
    std::size_t size;
    int descriptor;
  };
  std::mutex mutex_;
  std::map<char*, Entry, std::less<>> entries_;
  std::size_t touched_ = 0;
};

std::string read_all(int descriptor, const fs::path& path) {
  std::string contents;
  char block[16 << 10];
  while (const ssize_t count = ::read(descriptor, block, sizeof block)) {
    if (count < 0 && errno != EINTR) fail_system("read", path);
    if (count > 0) contents.append(block, count);
  }
  return contents;
}

/// Where a chain of symbolic links ends, whether or not a file is there. Empty if it stands for an open descriptor,
/// as /dev/stdout does.
fs::path follow_links(fs::path path) {
  std::error_code error;
  while (fs::is_symlink(path, error)) {
    if (fs::canonical(folder_of(path), error).native().starts_with("/proc/")) return {};
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

/// Writes all of `batch`, and empties it.
void write_batch(int descriptor, std::vector<iovec>& batch, const fs::path& path) {
  for (std::span<iovec> rest = batch; !rest.empty();) {
    const ssize_t written = ::writev(descriptor, rest.data(), std::min<std::size_t>(rest.size(), IOV_MAX));
    if (written < 0 && errno != EINTR) fail_system("write", path);
    std::size_t done = std::max<ssize_t>(written, 0);
    for (; !rest.empty() && done >= rest[0].iov_len; rest = rest.subspan(1)) done -= rest[0].iov_len;
    if (done > 0) rest[0] = {static_cast<char*>(rest[0].iov_base) + done, rest[0].iov_len - done};
  }
  batch.clear();
}

/// How many bytes it copied. Not every pair of file systems can, and a real fault shows again when the rest is written.
std::size_t copy_in_kernel(Mappings::Place from, int to, std::size_t size) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = ::copy_file_range(from.descriptor, &from.offset, to, nullptr, size - done, 0);
    if (count <= 0) break;
    done += count;
  }
  return done;
}

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::open(const fs::path& path) {
  Descriptor input(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (input.number < 0 || ::fstat(input.number, &status) != 0) fail_system("read", path);
  if (S_ISDIR(status.st_mode)) fail_system("read", path, EISDIR);
  if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode)) {
    fail("cannot read {}: it is not a regular file", path.string());
  }
  std::shared_ptr<MappedFile> file(new MappedFile);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size < kSmallestMapping || S_ISFIFO(status.st_mode)) {
    file->bytes_ = file->copy_ = read_all(input.number, path);
    return file;
  }
  const void* start = Mappings::instance().map(input, size, false);
  if (start == nullptr) fail_system("read", path);
  file->bytes_ = {static_cast<const char*>(start), size};
  file->mapped_ = true;
  return file;
}

MappedFile::~MappedFile() {
  if (mapped_) Mappings::instance().unmap(bytes_.data());
}

/// Tries names beside the target until `create` makes a file of one.
template <class Create>
void OutputFile::name_temporary(Create create) {
  for (int attempt = 0; temporary_.empty(); ++attempt) {
    const fs::path name = target_.parent_path() / fmt::format(".regraft-{}-{}.partial", ::getpid(), attempt);
    if (create(name.c_str()) >= 0) {
      temporary_ = name;
    } else if (errno != EEXIST) {
      fail_system("write", path_);
    }
  }
}

OutputFile::OutputFile(fs::path path, Link link) : path_(std::move(path)) {
  struct stat status{};
  const bool exists = ::stat(path_.c_str(), &status) == 0;
  if (exists ? ::access(path_.c_str(), W_OK) != 0 : errno != ENOENT) fail_system("write", path_);
  if (!exists || S_ISREG(status.st_mode)) target_ = link == Link::Follow ? follow_links(path_) : path_;
  if (is_stream()) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) fail_system("write", path_);
    return;
  }
  // A nameless file vanishes even if the process is killed. Naming it later takes /proc, and NFS has no such files.
  if (::access("/proc/self/fd", F_OK) == 0) {
    descriptor_ = ::open(folder_of(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) {
    name_temporary(
        [&](const char* name) { return descriptor_ = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666); });
  }
  take_permissions(target_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::take_permissions(const fs::path& other) const {
  struct stat status{};
  if (::stat(other.c_str(), &status) != 0) return;
  // Only root may give a file away, but anyone may keep it in a group of theirs.
  if (::fchown(descriptor_, status.st_uid, status.st_gid) != 0) std::ignore = ::fchown(descriptor_, -1, status.st_gid);
  ::fchmod(descriptor_, status.st_mode & 0777);
}

void OutputFile::write(std::string_view bytes) { write(std::span(&bytes, 1)); }

void OutputFile::write(std::span<const std::string_view> pieces) {
  // A hint that spares the file system from finding room for each block by itself. It is not given when a file is
  // replaced, since ext4 would then no longer write the data out ahead of the rename.
  if (!is_stream() && ::access(target_.c_str(), F_OK) != 0) {
    off_t size = 0;
    for (const std::string_view piece : pieces) size += std::ssize(piece);
    ::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, ::lseek(descriptor_, 0, SEEK_CUR), size);
  }
  std::vector<iovec> batch;
  for (std::string_view piece : pieces) {
    const auto place = piece.size() >= kShortestKernelCopy ? Mappings::instance().find(&piece.front()) : std::nullopt;
    if (place) {
      write_batch(descriptor_, batch, path_);
      if (place->descriptor >= 0) piece.remove_prefix(copy_in_kernel(*place, descriptor_, piece.size()));
      Mappings::instance().note_touched(piece.size());
    }
    if (!piece.empty()) batch.push_back({const_cast<char*>(&piece.front()), piece.size()});
  }
  write_batch(descriptor_, batch, path_);
}

void OutputFile::commit() {
  if (!is_stream()) {
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    name_temporary(
        [&](const char* name) { return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW); });
  }
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_system("write", path_);
  if (!is_stream() && ::rename(temporary_.c_str(), target_.c_str()) != 0) fail_system("write", path_);
  temporary_.clear();
}

void OutputFile::commit_as_new() {
  // An empty file claims the name, on every file system.
  const Descriptor claim(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (claim.number < 0) fail_system("write", path_);
  try {
    commit();
  } catch (const Error&) {
    ::unlink(path_.c_str());
    throw;
  }
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

std::string read_file(const fs::path& path) { return std::string(MappedFile::open(path)->bytes()); }

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void note_bytes_touched(std::size_t bytes) { Mappings::instance().note_touched(bytes); }

std::shared_ptr<std::byte[]> allocate_on_disk(std::size_t size) {
  const char* const chosen = std::getenv("TMPDIR");  // Not /tmp by default, which is often memory itself.
  Descriptor file(::open(chosen != nullptr ? chosen : "/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  // With the space reserved, a full disk shows here and not as a fault when a page is written.
  if (file.number < 0 || ::fallocate(file.number, 0, 0, static_cast<off_t>(size)) != 0) return nullptr;
  auto* const start = static_cast<std::byte*>(Mappings::instance().map(file, size, true));
  if (start == nullptr) return nullptr;
  return {start, [](const std::byte* memory) { Mappings::instance().unmap(memory); }};
}

}  // namespace regraft
