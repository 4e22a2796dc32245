#include "inspect/executable.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>

#include "util/cleanup.h"

static void read_symbols(struct traits *traits, Elf *elf)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM ?
					 elf_getdata(section, NULL) :
					 NULL;

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			if (name && symbol.st_shndx != SHN_UNDEF)
				traits->defines_malloc |= strcmp(name, "malloc") == 0;
			else if (name)
				traits->calls_hooks |=
					strcmp(name, "__cyg_profile_func_enter") == 0;
		}
	}
}

struct traits read_traits(const char *path)
{
	AUTO_CLOSE int fd = -1;
	struct traits traits = { 0 };
	GElf_Phdr segment;
	struct stat file;
	Elf *elf;

	if (stat(path, &file) < 0 || !S_ISREG(file.st_mode) ||
	    (fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		return traits;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	traits.is_elf = elf_kind(elf) == ELF_K_ELF;
	traits.is_32_bit = gelf_getclass(elf) == ELFCLASS32;
	traits.changes_ids = (file.st_mode & S_ISUID && file.st_uid != getuid()) ||
			     (file.st_mode & S_ISGID && file.st_gid != getgid());
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		char loader[256] = "";

		if (segment.p_type != PT_INTERP)
			continue;
		traits.is_dynamic = true;
		traits.is_for_musl =
			pread(fd, loader, sizeof(loader) - 1, (off_t)segment.p_offset) > 0 &&
			strstr(loader, "ld-musl");
	}
	read_symbols(&traits, elf);
	elf_end(elf);
	return traits;
}
