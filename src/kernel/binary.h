/* A program or library that is to be probed. */
#pragma once

#include "kernel/elf_files.h"
#include "util/error.h"

struct binary {
	const char *path; /* borrowed */
	int fd;
	Elf *elf;
	struct elf_file debug; /* its symbols from /usr/lib/debug, if they are there */
	GElf_Ehdr header;
	char identity[80]; /* changes when the file is replaced */
};

/* Call binary_deinit() even if it fails. */
int binary_init(struct binary *binary, const char *path, struct error *error);
void binary_deinit(struct binary *binary);

/* NULL if there is none. `header` may be NULL. */
Elf_Scn *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header);

/* Where in the file an address is, if a segment with these PF_* flags loads it from there. */
bool binary_offset(const struct binary *binary, uint64_t address, unsigned int flags,
		   uint64_t *offset);

struct binary_symbol {
	const char *name;    /* without its version */
	const char *version; /* or "" */
	GElf_Sym entry;
};

/* Visits every table, so a symbol may come more than once. Returns whether there is a full one. */
bool binary_each_symbol(const struct binary *binary,
			void (*visit)(void *context, const struct binary_symbol *symbol),
			void *context);
