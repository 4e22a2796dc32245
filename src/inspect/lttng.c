#include "inspect/lttng.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "shm/adapter_names.h"
#include "shm/base.h"
#include "util/cleanup.h"
#include "util/commands.h"

static enum lttng_use use_of_library(const char *name)
{
	static const char *const stems[] = { "liblttng-ust.so.", "liblttng-ust-tracepoint.so." };

	for (size_t i = 0; name && i < COUNT_OF(stems); i++) {
		if (strncmp(name, stems[i], strlen(stems[i])) == 0)
			return name[strlen(stems[i])] == '0' ? LTTNG_OLD : LTTNG_CURRENT;
	}
	return LTTNG_UNUSED;
}

static enum lttng_use use_of_section(Elf *elf, Elf_Scn *section, size_t names)
{
	GElf_Shdr header;
	const char *name =
		gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
	Elf_Data *data = name && header.sh_type == SHT_DYNAMIC ? elf_getdata(section, NULL) : NULL;
	enum lttng_use use = LTTNG_UNUSED;
	GElf_Dyn entry;

	if (name && strcmp(name, "lttng_ust_tracepoints_ptrs") == 0)
		return LTTNG_CURRENT;
	if (name && strcmp(name, "__tracepoints_ptrs") == 0)
		return LTTNG_OLD;
	for (int i = 0; data && !use && gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag == DT_NEEDED)
			use = use_of_library(elf_strptr(elf, header.sh_link, entry.d_un.d_val));
	}
	return use;
}

enum lttng_use lttng_use_of(Elf *elf)
{
	enum lttng_use use = LTTNG_UNUSED;
	GElf_Ehdr file;
	size_t names;

	/* A kernel module has a section of the old name too. */
	if (!gelf_getehdr(elf, &file) || file.e_type == ET_REL ||
	    elf_getshdrstrndx(elf, &names) < 0)
		return use;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		use = (enum lttng_use)max_u64(use, use_of_section(elf, section, names));
	return use;
}

enum lttng_use lttng_use_of_command(const char *command)
{
	char path[PATH_MAX];
	AUTO_CLOSE int fd =
		find_command(command, path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	enum lttng_use use;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	use = lttng_use_of(elf);
	elf_end(elf);
	return use;
}

enum lttng_use find_real_lttng(const struct maps *maps, const struct mapping **library)
{
	for (*library = maps->files; *library < maps->files + maps->count; ++*library) {
		const char *path = (*library)->path;
		enum lttng_use use = use_of_library(basename(path));

		if (use && !strstr(path, "/ichno/" ADAPTER_FOLDER "/liblttng-ust"))
			return use;
	}
	return LTTNG_UNUSED;
}
