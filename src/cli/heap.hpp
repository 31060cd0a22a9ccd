#pragma once

namespace regraft::cli {

/// Asks for huge pages for the start of the heap, where the system has them. Faulting in new tensors 4 KiB at a time
/// is otherwise a quarter of a short run. This changes malloc for the whole process, so the library does not do it.
void prefer_huge_pages();

}  // namespace regraft::cli
