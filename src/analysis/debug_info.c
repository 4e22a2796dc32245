#include "analysis/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>

#include "analysis/objects.h"
#include "util/cleanup.h"
#include "util/names.h"

/* Of scopes inside scopes, which a damaged file could make endless. */
#define MAX_NESTING 32

void debug_info_deinit(struct debug_info *info)
{
	for (struct debug_file *file = info->files; file < info->files + info->count; file++) {
		dwarf_end(file->dwarf);
		elf_file_close(&file->opened);
	}
}

static const struct debug_file *file_of(struct debug_info *info, const struct location *location)
{
	struct debug_file *file = info->files;

	while (file < info->files + info->count && file->object != location->object)
		file++;
	if (file < info->files + info->count)
		return file;
	if (!location->has_file || info->count == MAX_DEBUG_FILES)
		return NULL;
	info->count++;
	*file = (struct debug_file){ location->object, { -1 } };
	if (elf_file_open(&file->opened, file->object->path))
		file->dwarf = dwarf_begin_elf(file->opened.elf, DWARF_C_READ, NULL);
	return file;
}

/* Clang writes no table of ranges, which is all that dwarf_addrdie() consults. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
	if (dwarf_addrdie(dwarf, address, unit))
		return true;
	for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;) {
		if (dwarf_haspc(unit, address) > 0)
			return true;
	}
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it. */
static bool find_outermost_inlined(Dwarf_Die *scope, uint64_t address, int depth, Dwarf_Die *found)
{
	Dwarf_Die child;

	for (bool more = depth < MAX_NESTING && dwarf_child(scope, &child) == 0; more;
	     more = dwarf_siblingof(&child, &child) == 0) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_namespace &&
		    find_outermost_inlined(&child, address, depth + 1, found))
			return true;
		if (dwarf_haspc(&child, address) <= 0)
			continue;
		*found = child;
		return tag == DW_TAG_inlined_subroutine ||
		       find_outermost_inlined(&child, address, depth + 1, found);
	}
	return false;
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

char *debug_info_line(struct debug_info *info, const struct location *location)
{
	const struct debug_file *file = file_of(info, location);
	const char *path = NULL;
	Dwarf_Die unit, inlined;
	Dwarf_Files *paths;
	Dwarf_Line *line;
	int number = 0;

	if (!file || !file->dwarf || !find_unit(file->dwarf, location->address, &unit))
		return NULL;
	if (find_outermost_inlined(&unit, location->address, 0, &inlined) &&
	    dwarf_getsrcfiles(&unit, &paths, NULL) == 0) {
		path = dwarf_filesrc(paths, number_of(&inlined, DW_AT_call_file), NULL, NULL);
		number = (int)number_of(&inlined, DW_AT_call_line);
	} else if ((line = dwarf_getsrc_die(&unit, location->address))) {
		path = dwarf_linesrc(line, NULL, NULL);
		dwarf_lineno(line, &number);
	}
	return path && number > 0 ? text_of("%s:%d", basename(path), number) : NULL;
}

static char *name_within(const char *symbol, uint64_t offset)
{
	AUTO_FREE char *demangled = demangle(symbol);
	const char *name = demangled ? demangled : symbol;

	return offset ? text_of("%s+0x%" PRIx64, name, offset) : strdup(name);
}

char *debug_info_variable(struct debug_info *info, const struct location *location)
{
	const struct debug_file *file = file_of(info, location);
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->opened.elf, section));) {
		bool has_symbols = gelf_getshdr(section, &header) &&
				   (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM);
		Elf_Data *data = has_symbols ? elf_getdata(section, NULL) : NULL;

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			uint64_t offset = location->address - symbol.st_value;
			const char *name;

			if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && offset < symbol.st_size &&
			    (name = elf_strptr(file->opened.elf, header.sh_link, symbol.st_name)))
				return name_within(name, offset);
		}
	}
	return NULL;
}
