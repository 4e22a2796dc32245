/* What a program's file tells. */
#pragma once

#include <stdbool.h>

struct traits {
	bool is_elf, is_32_bit, is_dynamic, is_for_musl, changes_ids, defines_malloc, calls_hooks;
};

/* All are false for a file that cannot be read. */
struct traits read_traits(const char *path);
