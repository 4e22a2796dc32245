/* What an ELF object says of itself, in memory and in its file. For the holder of the sync lock. */
#pragma once

#include "lib/build_id.h"
#include "lib/cfi.h"
#include "shm/path.h"

#define FINGERPRINT_SIZE 16

struct image {
	uint64_t bias;		       /* added to the addresses in its file */
	uint64_t start, end;	       /* of its segments; the ELF header is at the start */
	uint64_t code_start, code_end; /* of its first mapping of code */
	uint64_t dynamic;
	struct cfi cfi;
	/* Bytes of its first page that tell it from another object at the same place. */
	uint32_t fingerprint_offset;
	uint8_t fingerprint[FINGERPRINT_SIZE];
	uint32_t build_id_size;
	uint8_t build_id[MAX_BUILD_ID];
};

struct image_file {
	struct path path;
	char debug_link[256]; /* empty for none */
	uint32_t debug_crc;
};

/* The address of the kernel's vDSO, or 0, as under valgrind. */
uint64_t ich_image_vdso(void);

/* These return false if there is no such object, as when it is unloaded meanwhile. */
bool ich_image_read(struct image *image, uint64_t header);
bool ich_image_read_program(struct image *image);

/* `name` is the loader's, and empty for the program. */
void ich_image_find_file(const struct image *image, const char *name, struct image_file *file);
