// What a loaded library says about itself. An audit module cannot ask the loader, which is still at work on it.
#pragma once

#include <link.h>
#include <stdbool.h>

// Null if it has none.
__attribute__((visibility("hidden"))) const char* soname_of(const struct link_map* library);

__attribute__((visibility("hidden"))) bool defines(const struct link_map* library, const char* name);
