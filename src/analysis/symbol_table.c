#include "analysis/symbol_table.h"

#include <fcntl.h>
#include <stdio.h>

#include "analysis/table.h"
#include "util/cleanup.h"

#define KERNEL_NOTES_SIZE 4096

/* Old versions of perf pad a short id with zeros, and the kernel keeps 20 bytes of a long one. */
static bool is_same_build(const char *traced, const char *found)
{
	size_t length = min_u64(strlen(traced), strlen(found));

	return length && strncmp(traced, found, length) == 0 &&
	       (length >= 40 || (!found[length] && !traced[length + strspn(traced + length, "0")]));
}

static void read_segments(struct symbol_table *table, Elf *elf)
{
	GElf_Phdr header;

	table->first_address = UINT64_MAX;
	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		table->first_address = min_u64(table->first_address, header.p_vaddr);
		if (header.p_flags & PF_X && table->segment_count < MAX_SEGMENTS)
			table->segments[table->segment_count++] =
				(struct segment){ header.p_offset, header.p_vaddr, header.p_memsz };
	}
}

/* Of aliases the last is found. That is the one which programs call: read, not __libc_read. */
static int compare_symbols(const void *left, const void *right, void *names)
{
	const struct symbol *a = left, *b = right;
	const char *first = (char *)names + a->name, *second = (char *)names + b->name;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	if (!a->size != !b->size)
		return a->size ? 1 : -1;
	if (strspn(first, "_") != strspn(second, "_"))
		return strspn(first, "_") < strspn(second, "_") ? 1 : -1;
	if (strcspn(first, "@") != strcspn(second, "@"))
		return strcspn(first, "@") < strcspn(second, "@") ? 1 : -1;
	return strcmp(second, first);
}

static enum object_state finish(struct symbol_table *table, size_t *budget)
{
	if (!table->count || !table->symbols) {
		symbol_table_deinit(table);
		return OBJECT_STRIPPED;
	}
	qsort_r(table->symbols, table->count, sizeof(*table->symbols), compare_symbols,
		table->names);
	*budget -= min_u64(*budget, table->names_size + table->count * sizeof(*table->symbols));
	return OBJECT_READ;
}

static enum object_state read_symbols(struct symbol_table *table, Elf *elf, uint32_t type,
				      size_t *budget)
{
	Elf_Data *symbols, *names;
	GElf_Shdr header, linked;
	Elf_Scn *section = NULL;
	GElf_Sym symbol;
	size_t most;

	do
		section = elf_nextscn(elf, section);
	while (section && (!gelf_getshdr(section, &header) || header.sh_type != type));
	if (!section || !gelf_getshdr(elf_getscn(elf, header.sh_link), &linked))
		return OBJECT_STRIPPED;
	if (header.sh_size > *budget || linked.sh_size > *budget - header.sh_size)
		return OBJECT_TOO_LARGE;
	symbols = elf_getdata(section, NULL);
	names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	if (!symbols || !names || !names->d_buf)
		return OBJECT_STRIPPED;
	most = symbols->d_size / gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT);
	table->symbols = malloc((most + 1) * sizeof(*table->symbols));
	table->names = calloc(names->d_size + 1, 1);
	if (!table->symbols || !table->names) {
		symbol_table_deinit(table);
		return OBJECT_TOO_LARGE;
	}
	memcpy(table->names, names->d_buf, table->names_size = names->d_size);
	for (size_t i = 0; i < most && gelf_getsym(symbols, (int)i, &symbol); i++) {
		int kind = GELF_ST_TYPE(symbol.st_info);

		if ((kind == STT_FUNC || kind == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_size && symbol.st_name < names->d_size)
			table->symbols[table->count++] =
				(struct symbol){ symbol.st_value, (uint32_t)symbol.st_size,
						 symbol.st_name };
	}
	return finish(table, budget);
}

enum object_state symbol_table_read(struct symbol_table *table, const char *path,
				    const char *build_id, int64_t traced_ns, size_t *budget)
{
	CLEANUP(elf_file_close) struct elf_file file = { -1 }, debug = { -1 };
	bool found = elf_file_open(&file, path), has_debug;
	bool usable = found && (*build_id ? is_same_build(build_id, file.build_id) :
					    file.changed_ns <= traced_ns);
	const char *id = usable ? file.build_id : build_id;
	enum object_state state = OBJECT_STRIPPED;

	has_debug = elf_file_open_debug(&debug, id) && is_same_build(id, debug.build_id);
	if (!usable && !has_debug)
		return found ? OBJECT_DIFFERENT : OBJECT_MISSING;
	read_segments(table, usable ? file.elf : debug.elf);
	table->has_offsets = usable;
	if (has_debug)
		state = read_symbols(table, debug.elf, SHT_SYMTAB, budget);
	if (usable && state == OBJECT_STRIPPED)
		state = read_symbols(table, file.elf, SHT_SYMTAB, budget);
	if (usable && state == OBJECT_STRIPPED)
		state = read_symbols(table, file.elf, SHT_DYNSYM, budget);
	return state == OBJECT_READ && !*build_id ? OBJECT_UNCHECKED : state;
}

/* A line is: ADDRESS TYPE NAME [MODULE]. To a user who may not know them, addresses are 0. */
enum object_state symbol_table_read_kernel(struct symbol_table *table, size_t *budget)
{
	FILE *list = fopen("/proc/kallsyms", "re");
	struct table symbols = { 0 }, names = { 0 };
	AUTO_FREE char *line = NULL;
	size_t line_size = 0;
	bool fits = true;

	if (!list)
		return OBJECT_STRIPPED;
	while (fits && getline(&line, &line_size, list) > 0) {
		char *at;
		uint64_t address = strtoull(line, &at, 16);
		size_t length;

		if (!address || strlen(at) < 4 || !strchr("tTwW", at[1]))
			continue;
		length = strcspn(at + 3, " \t\n");
		fits = table->names_size + table->count * sizeof(struct symbol) < *budget &&
		       TABLE_AT(&symbols, table->count, struct symbol) &&
		       TABLE_AT(&names, table->names_size + length, char);
		if (!fits)
			break;
		((struct symbol *)symbols.items)[table->count++] =
			(struct symbol){ address, 0, (uint32_t)table->names_size };
		memcpy((char *)names.items + table->names_size, at + 3, length);
		table->names_size += length + 1;
	}
	fclose(list);
	table->symbols = symbols.items;
	table->names = names.items;
	if (fits)
		return finish(table, budget);
	symbol_table_deinit(table);
	return OBJECT_TOO_LARGE;
}

bool is_running_kernel(const char *build_id)
{
	uint8_t notes[KERNEL_NOTES_SIZE];
	AUTO_CLOSE int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : read(fd, notes, sizeof(notes));
	uint64_t id = 0;
	uint32_t size = find_build_id(notes, got > 0 ? (uint64_t)got : 0, 4, &id);
	char running[2 * MAX_BUILD_ID + 1];

	format_build_id(running, size ? notes + id : NULL, size);
	return is_same_build(build_id, running);
}

void symbol_table_deinit(struct symbol_table *table)
{
	free(table->symbols);
	free(table->names);
	table->symbols = NULL;
	table->names = NULL;
	table->count = table->names_size = 0;
}

const struct symbol *symbol_at(const struct symbol_table *table, uint64_t address)
{
	size_t low = 0, high = table->count;
	const struct symbol *symbol;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	symbol = &table->symbols[low - 1];
	return (symbol->size ? address - symbol->address < symbol->size : low < table->count) ?
		       symbol :
		       NULL;
}

const struct symbol *symbol_named(const struct symbol_table *table, const char *name)
{
	for (size_t i = 0; i < table->count; i++) {
		if (strcmp(table->names + table->symbols[i].name, name) == 0)
			return &table->symbols[i];
	}
	return NULL;
}
