#include "kernel/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "kernel/location.h"
#include "util/cleanup.h"

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define OWN_MACHINE EM_AARCH64
#endif

#define VERSION_INDEX 0x7fff

Elf_Scn *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;
	size_t names;

	header = header ? header : &unwanted;
	if (elf_getshdrstrndx(binary->elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		const char *found = gelf_getshdr(section, header) ?
					    elf_strptr(binary->elf, names, header->sh_name) :
					    NULL;

		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

static void open_debug_file(struct binary *binary)
{
	char text[2 * MAX_BUILD_ID + 1];
	const void *id;

	read_elf_build_id(binary->elf, &id, text);
	elf_file_open_debug(&binary->debug, text);
}

int binary_init(struct binary *binary, const char *path, struct error *error)
{
	struct stat status;

	*binary = (struct binary){ path, open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
				   .debug = { -1 } };
	if (binary->fd < 0 || fstat(binary->fd, &status) < 0)
		return fail(error, errno, "cannot probe %s", path);
	elf_version(EV_CURRENT);
	if (S_ISREG(status.st_mode))
		binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(binary->elf, &binary->header) ||
	    (binary->header.e_type != ET_EXEC && binary->header.e_type != ET_DYN))
		return fail(error, 0, "cannot probe %s: it is not an ELF program or library", path);
	if (binary->header.e_machine != OWN_MACHINE || gelf_getclass(binary->elf) != ELFCLASS64)
		return fail(error, 0, "cannot probe %s: it is 32-bit, or for another processor",
			    path);
	if (!elf_nextscn(binary->elf, NULL))
		return fail(error, 0, "cannot probe %s: it has no sections, or is cut short", path);
	snprintf(binary->identity, sizeof(binary->identity), "%lx %lx %lx.%lx", status.st_dev,
		 status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
	open_debug_file(binary);
	return 0;
}

void binary_deinit(struct binary *binary)
{
	elf_file_close(&binary->debug);
	elf_end(binary->elf);
	close_pointed(&binary->fd);
}

bool binary_offset(const struct binary *binary, uint64_t address, unsigned int flags,
		   uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
		    address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

static Elf_Data *data_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return elf_getdata(section, NULL);
	return NULL;
}

struct versions {
	Elf_Data *indexes, *definitions;
	GElf_Shdr header; /* of the definitions */
};

static const char *version_name(Elf *elf, const struct versions *versions, int symbol)
{
	GElf_Verdef definition;
	GElf_Verdaux name;
	GElf_Versym index;

	if (!gelf_getversym(versions->indexes, symbol, &index) ||
	    (index & VERSION_INDEX) <= VER_NDX_GLOBAL)
		return NULL;
	for (uint64_t at = 0;
	     at < INT_MAX && gelf_getverdef(versions->definitions, (int)at, &definition);
	     at += definition.vd_next) {
		if (definition.vd_ndx == (index & VERSION_INDEX) &&
		    at + definition.vd_aux < INT_MAX &&
		    gelf_getverdaux(versions->definitions, (int)(at + definition.vd_aux), &name))
			return elf_strptr(elf, versions->header.sh_link, name.vda_name);
		if (!definition.vd_next)
			break;
	}
	return NULL;
}

static bool each_in_table(Elf *elf, GElf_Word type,
			  void (*visit)(void *context, const struct binary_symbol *symbol),
			  void *context)
{
	struct versions versions = { 0 };
	struct binary_symbol symbol;
	GElf_Shdr header;
	Elf_Data *table = data_of_type(elf, type, &header);

	if (type == SHT_DYNSYM) {
		versions.indexes = data_of_type(elf, SHT_GNU_versym, &versions.header);
		versions.definitions = data_of_type(elf, SHT_GNU_verdef, &versions.header);
	}
	for (int i = 1; table && gelf_getsym(table, i, &symbol.entry); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.entry.st_name);
		const char *version = version_name(elf, &versions, i);
		char bare[LOCATION_NAME_SIZE];

		if (!name || !*name)
			continue;
		symbol.name = name;
		symbol.version = version ? version : "";
		/* A full table spells the version in the name. */
		if (strchr(name, '@')) {
			snprintf(bare, sizeof(bare), "%.*s", (int)strcspn(name, "@"), name);
			symbol.name = bare;
			symbol.version = strrchr(name, '@') + 1;
		}
		visit(context, &symbol);
	}
	return table;
}

bool binary_each_symbol(const struct binary *binary,
			void (*visit)(void *context, const struct binary_symbol *symbol),
			void *context)
{
	each_in_table(binary->elf, SHT_DYNSYM, visit, context);
	return each_in_table(binary->elf, SHT_SYMTAB, visit, context) ||
	       each_in_table(binary->debug.elf, SHT_SYMTAB, visit, context);
}
