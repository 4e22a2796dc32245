/* Finds a build id among ELF notes that lie in memory. */
#pragma once

#include <elf.h>
#include <string.h>

#include "shm/base.h"

#define MAX_BUILD_ID 64 /* bytes */

/* Returns its size, with its offset in `id`; or 0. `unit` is the notes' alignment. */
static inline uint32_t find_build_id(const uint8_t *notes, uint64_t size, uint64_t unit,
				     uint64_t *id)
{
	Elf64_Nhdr note;

	for (uint64_t at = 0; at + sizeof(note) <= size; at = ALIGN_UP(*id + note.n_descsz, unit)) {
		memcpy(&note, notes + at, sizeof(note));
		*id = ALIGN_UP(at + sizeof(note) + note.n_namesz, unit);
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    note.n_descsz <= MAX_BUILD_ID && *id + note.n_descsz <= size &&
		    memcmp(notes + at + sizeof(note), ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			return note.n_descsz;
	}
	return 0;
}
