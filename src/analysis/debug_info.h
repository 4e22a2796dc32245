/* Source lines and the names of variables, from the few files that a report's rows lie in. */
#pragma once

#include "analysis/symbols.h"
#include "kernel/elf_files.h"

#define MAX_DEBUG_FILES 64

/* It starts zeroed. */
struct debug_info {
	struct debug_file {
		const struct object *object;
		struct elf_file opened;
		struct Dwarf *dwarf;
	} files[MAX_DEBUG_FILES];
	size_t count;
};

void debug_info_deinit(struct debug_info *info);

/* These return text to free(), or NULL if the file does not tell. */

/* "shop.c:31". For inlined code, it is the line of the function that has the symbol. */
char *debug_info_line(struct debug_info *info, const struct location *location);
/* "cache_lock", or "cache+0x28". */
char *debug_info_variable(struct debug_info *info, const struct location *location);
