/* Files are opened here and not by libdwfl, whose search may ask a debuginfod server. */
#include "kernel/elf_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "util/cleanup.h"
#include "util/names.h"

#define DEBUG_FILES "/usr/lib/debug/.build-id"

void format_build_id(char *text, const uint8_t *bytes, size_t size)
{
	*text = '\0';
	for (size_t i = 0; i < size && i < MAX_BUILD_ID; i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

size_t read_elf_build_id(Elf *elf, const void **id, char *text)
{
	ssize_t found = dwelf_elf_gnu_build_id(elf, id);
	size_t size = found > 0 ? (size_t)found : 0;

	format_build_id(text, size ? *id : NULL, size);
	return size;
}

/* A trace can name any path, and opening a device or a pipe has effects. */
bool elf_file_open(struct elf_file *file, const char *path)
{
	struct stat status;

	if (!path || *path != '/' || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	file->changed_ns = (int64_t)((uint64_t)status.st_mtim.tv_sec * NS_PER_S +
				     (uint64_t)status.st_mtim.tv_nsec);
	elf_version(EV_CURRENT);
	file->elf = file->fd < 0 ? NULL : elf_begin(file->fd, ELF_C_READ, NULL);
	if (!file->elf || elf_kind(file->elf) != ELF_K_ELF)
		return false;
	file->id_size = read_elf_build_id(file->elf, &file->id, file->build_id);
	return true;
}

bool elf_file_open_debug(struct elf_file *file, const char *build_id)
{
	AUTO_FREE char *path = NULL;

	if (strlen(build_id) > 2 && !build_id[strspn(build_id, "0123456789abcdef")])
		path = text_of(DEBUG_FILES "/%.2s/%s.debug", build_id, build_id + 2);
	return elf_file_open(file, path);
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	close_pointed(&file->fd);
}
