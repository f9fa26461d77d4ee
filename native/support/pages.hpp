// Memory straight from the system, to which it returns when freed.
#pragma once

#include <cstddef>

namespace monge {

// Throws std::bad_alloc if the system has none.
void* map_pages(std::size_t bytes);
void unmap_pages(void* pages, std::size_t bytes);
// A hint for any memory. Huge pages are far quicker to touch for the first time.
void prefer_huge_pages(void* start, std::size_t bytes);

}  // namespace monge
