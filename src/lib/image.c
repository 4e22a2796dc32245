#include "lib/image.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

#include "lib/peek.h"
#include "lib/process.h"
#include "shm/sys.h"

#define DEBUG_LINK_SECTION ".gnu_debuglink"
#define DELETED_SUFFIX " (deleted)"
#define MAX_SEGMENTS 64

/* Not on the stack, which may be a signal handler's. The sync lock guards them. */
static Elf64_Ehdr elf;
static Elf64_Phdr segments[MAX_SEGMENTS];
static Elf64_Shdr sections[32];
static uint8_t bytes[512];
static struct file opened;

uint64_t ich_image_vdso(void)
{
	int saved_errno = errno;
	uint64_t address = getauxval(AT_SYSINFO_EHDR);

	errno = saved_errno;
	return address;
}

static void read_build_id(struct image *image, const Elf64_Phdr *segment)
{
	uint64_t address = image->bias + segment->p_vaddr, unit = segment->p_align == 8 ? 8 : 4;
	uint64_t size = min_u64(segment->p_filesz, sizeof(bytes));
	uint64_t id;
	uint32_t id_size =
		ich_peek(bytes, address, size) ? find_build_id(bytes, size, unit, &id) : 0;

	if (!id_size)
		return;
	image->build_id_size = id_size;
	memcpy(image->build_id, bytes + id, id_size);
	if (address + id - image->start <= GRANULE - FINGERPRINT_SIZE)
		image->fingerprint_offset = (uint32_t)(address + id - image->start);
}

static const Elf64_Phdr *find_segment(size_t count, uint32_t type)
{
	for (size_t i = 0; i < count; i++) {
		if (segments[i].p_type == type)
			return &segments[i];
	}
	return NULL;
}

static void add_segment(struct image *image, const Elf64_Phdr *segment, const Elf64_Phdr *cfi)
{
	uint64_t start = image->bias + segment->p_vaddr, page = getauxval(AT_PAGESZ);

	image->end = max_u64(image->end, start + segment->p_memsz);
	if (segment->p_flags & PF_X && !image->code_end) {
		image->code_start = start & ~(page - 1);
		image->code_end = ALIGN_UP(start + segment->p_filesz, page);
	}
	if (cfi && segment->p_flags & PF_R && cfi->p_vaddr - segment->p_vaddr < segment->p_filesz)
		image->cfi = (struct cfi){ image->bias + cfi->p_vaddr, start,
					   start + segment->p_filesz };
}

/* `header` is 0 if it is not known. */
static bool read_segments(struct image *image, uint64_t header, uint64_t table, size_t count)
{
	const Elf64_Phdr *first, *self, *dynamic;

	if (count > MAX_SEGMENTS || !ich_peek(segments, table, count * sizeof(*segments)))
		return false;
	first = find_segment(count, PT_LOAD);
	self = find_segment(count, PT_PHDR);
	dynamic = find_segment(count, PT_DYNAMIC);
	if (!first)
		return false;
	/* Without a build id, the place of the section headers follows the size of the file. */
	*image = (struct image){ .fingerprint_offset = offsetof(Elf64_Ehdr, e_phoff) };
	if (!header && self)
		image->bias = table - self->p_vaddr;
	else
		image->bias = granule_of(header ? header : table) - granule_of(first->p_vaddr);
	image->start = image->bias + granule_of(first->p_vaddr);
	image->dynamic = dynamic ? image->bias + dynamic->p_vaddr : 0;
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
		if (segment->p_type == PT_LOAD)
			add_segment(image, segment, find_segment(count, PT_GNU_EH_FRAME));
		else if (segment->p_type == PT_NOTE)
			read_build_id(image, segment);
	}
	return ich_peek(image->fingerprint, image->start + image->fingerprint_offset,
			FINGERPRINT_SIZE);
}

bool ich_image_read(struct image *image, uint64_t header)
{
	return ich_peek(&elf, header, sizeof(elf)) && memcmp(elf.e_ident, ELFMAG, SELFMAG) == 0 &&
	       elf.e_phentsize == sizeof(Elf64_Phdr) &&
	       read_segments(image, header, header + elf.e_phoff, elf.e_phnum);
}

bool ich_image_read_program(struct image *image)
{
	return read_segments(image, 0, getauxval(AT_PHDR), getauxval(AT_PHNUM));
}

static bool read_file(void *out, uint64_t offset, size_t size)
{
	return sys(SYS_pread64, opened.fd, out, size, offset) == (long)size;
}

/* The section holds a name, padding to four bytes, and a checksum. */
static bool read_debug_link(const Elf64_Shdr *section, uint64_t names, struct image_file *file)
{
	size_t length;

	if (section->sh_type != SHT_PROGBITS || section->sh_flags ||
	    section->sh_size > sizeof(file->debug_link) + sizeof(file->debug_crc) ||
	    !read_file(bytes, names + section->sh_name, sizeof(DEBUG_LINK_SECTION)) ||
	    memcmp(bytes, DEBUG_LINK_SECTION, sizeof(DEBUG_LINK_SECTION)) != 0 ||
	    !read_file(bytes, section->sh_offset, section->sh_size))
		return false;
	length = strnlen((const char *)bytes, section->sh_size) + 1;
	if (ALIGN_UP(length, 4) + sizeof(file->debug_crc) > section->sh_size)
		return false;
	memcpy(file->debug_link, bytes, length);
	memcpy(&file->debug_crc, bytes + ALIGN_UP(length, 4), sizeof(file->debug_crc));
	return true;
}

static void find_debug_link(struct image_file *file)
{
	const size_t size = sizeof(*sections);
	uint64_t names;

	if (!read_file(&elf, 0, sizeof(elf)) || elf.e_shentsize != size ||
	    !read_file(sections, elf.e_shoff + elf.e_shstrndx * size, size))
		return;
	names = sections[0].sh_offset;
	for (size_t first = 0, count; first < elf.e_shnum; first += count) {
		count = min_u64(elf.e_shnum - first, COUNT_OF(sections));
		if (!read_file(sections, elf.e_shoff + first * size, count * size))
			return;
		for (size_t i = 0; i < count; i++) {
			if (read_debug_link(&sections[i], names, file))
				return;
		}
	}
}

static char *put_hex(char *out, uint64_t number, char after)
{
	for (int shift = (63 - __builtin_clzll(number | 1)) / 4 * 4; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[number >> shift & 15];
	*out++ = after;
	return out;
}

static bool read_link(const char *link, struct path *path)
{
	long length = sys(SYS_readlinkat, AT_FDCWD, link, path->text, sizeof(path->text));

	if (length <= 0 || length == sizeof(path->text))
		return false;
	path->length = (size_t)length;
	path->text[length] = '\0';
	return true;
}

/* The loader's name may be relative to a directory that the program has left. */
static bool ask_kernel(const struct image *image, const char *name, struct path *path)
{
	char *link = (char *)bytes, *end = stpcpy(link, "/proc/self/map_files/");

	put_hex(put_hex(end, image->code_start, '-'), image->code_end, '\0');
	return read_link(link, path) || (!*name && read_link("/proc/self/exe", path));
}

static void use_name(const char *name, struct path *path)
{
	const char *started_as = (const char *)getauxval(AT_EXECFN);

	if (!*name && started_as)
		name = started_as;
	if (*name != '/' && ich_may_open_files() && sys(SYS_getcwd, bytes, sizeof(bytes)) > 0)
		path_set(path, (const char *)bytes, "/", name);
	else
		path_set(path, name);
}

void ich_image_find_file(const struct image *image, const char *name, struct image_file *file)
{
	const size_t suffix = strlen(DELETED_SUFFIX);
	struct path *path = &file->path;

	file->debug_link[0] = '\0';
	if (!ich_may_open_files() || !ask_kernel(image, name, path)) {
		use_name(name, path);
	} else if (path->length > suffix &&
		   strcmp(path->text + path->length - suffix, DELETED_SUFFIX) == 0) {
		/* Whatever has that name now is another file, as the build id will show. */
		path->length -= suffix;
		path->text[path->length] = '\0';
		return;
	}
	if (!ich_may_open_files())
		return;
	if (ich_file_open(&opened, AT_FDCWD, path->text, O_RDONLY) == 0)
		find_debug_link(file);
	ich_file_close(&opened);
}
