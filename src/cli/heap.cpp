#include "cli/heap.hpp"

#include <cstdint>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace regraft::cli {

void prefer_huge_pages() {
#ifdef __GLIBC__
  constexpr int kMebibyte = 1 << 20;
  constexpr int kReserved = 256 * kMebibyte;  // Address space only: a page costs memory once it is written.
  constexpr int kLargestOnHeap = 32 * kMebibyte;
  char* const start = static_cast<char*>(sbrk(0));
  mallopt(M_MMAP_THRESHOLD, kLargestOnHeap);
  mallopt(M_TRIM_THRESHOLD, 2 * kReserved);
  mallopt(M_TOP_PAD, kReserved);
  void* volatile const block = std::malloc(kMebibyte);  // More than the heap has, so it grows by the pad.
  std::free(block);
  mallopt(M_TOP_PAD, kMebibyte);
  char* const first_page = start - reinterpret_cast<std::uintptr_t>(start) % getpagesize();
  madvise(first_page, static_cast<char*>(sbrk(0)) - first_page, MADV_HUGEPAGE);
#endif
}

}  // namespace regraft::cli
