/* Opens ELF files that others have named, and finds their separate debug files. */
#pragma once

#include <gelf.h>

#include "lib/build_id.h"

struct elf_file {
	int fd; /* -1 at first */
	Elf *elf;
	int64_t changed_ns;
	const void *id; /* its build id, which lasts as long as `elf` */
	size_t id_size;
	char build_id[2 * MAX_BUILD_ID + 1]; /* the same in hexadecimal, or "" */
};

/* Each may leave something for elf_file_close() even if it fails. A NULL path fails. */
bool elf_file_open(struct elf_file *file, const char *path);
bool elf_file_open_debug(struct elf_file *file, const char *build_id);
void elf_file_close(struct elf_file *file);

/* In these two, `text` has room for 2 * MAX_BUILD_ID + 1. */
void format_build_id(char *text, const uint8_t *bytes, size_t size);
/* Returns its size, or 0 if there is none. */
size_t read_elf_build_id(Elf *elf, const void **id, char *text);
