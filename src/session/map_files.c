#include "session/map_files.h"

#include <errno.h>
#include <fcntl.h>

#include "util/cleanup.h"
#include "util/files.h"
#include "util/names.h"
#include "util/truncation.h"

#define ENTRIES_AT_ONCE 64
/* Far longer than a CPU keeps a store to itself. */
#define STORE_DELAY_US 50
#define MAX_CLEAR_PASSES 8

struct file_name map_file_name(uint32_t map, uint32_t token)
{
	struct file_name name;
	int length = snprintf(name.text, sizeof(name.text), MAP_FILE_PREFIX "%u", map);

	if (token)
		snprintf(name.text + length, sizeof(name.text) - (size_t)length, "-%u", token);
	return name;
}

static bool parse_map_file_name(const char *name, uint32_t *map, uint32_t *token)
{
	const char *end;

	if (!starts_with(name, MAP_FILE_PREFIX))
		return false;
	*map = (uint32_t)parse_decimal(name + strlen(MAP_FILE_PREFIX), &end);
	*token = *end ? (uint32_t)parse_decimal(end + 1, NULL) : 0;
	return strcmp(name, map_file_name(*map, *token).text) == 0;
}

/* What a truncated file lacks reads as zeros. */
static void read_zeroed(int fd, void *data, size_t size, uint64_t offset)
{
	ssize_t got = pread(fd, data, size, (off_t)offset);
	size_t kept = got > 0 ? (size_t)got : 0;

	memset((uint8_t *)data + kept, 0, size - kept);
}

struct walk {
	const struct session *session;
	const struct map_item *map;
	int (*visit)(const struct map_file *file, void *argument);
	void *argument;
	int result;
};

static int visit_file(const struct walk *walk, const struct site *site, const char *name,
		      uint32_t token)
{
	bool ended = token && ich_token_is_dead(site->bell_fd, token);
	AUTO_CLOSE int fd = open_owned(site->dir, name, O_RDONLY, site->uid);
	struct map_header header;
	struct map_file file = { walk->map, site, token, ended, fd, .header = &header };
	struct stat stat;

	/* What is wrong with a program's file is not the reader's failure. */
	if (fd < 0 || fstat(fd, &stat) < 0)
		return fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM ? fd : 0;
	read_zeroed(fd, &header, sizeof(header), 0);
	header.owner.name[sizeof(header.owner.name) - 1] = '\0';
	file.inode = stat.st_ino;
	file.valid =
		file_header_is(&header.header, MAGIC_MAP, walk->session->config->header.session) &&
		(uint64_t)stat.st_size >= map_file_size(&walk->map->shape);
	return walk->visit(&file, walk->argument);
}

static int visit_files(const struct walk *walk, const struct site *site)
{
	AUTO_CLOSEDIR DIR *dir = site_list(site);
	uint32_t id, token;
	const char *name;
	int result = dir || site_is_guest(site) ? 0 : -errno;

	while (dir && result >= 0 && (name = next_name(dir))) {
		if (parse_map_file_name(name, &id, &token) && id == walk->map->id &&
		    (!token || walk->map->flags & MAP_PER_PROCESS))
			result = visit_file(walk, site, name, token);
	}
	return result;
}

static void visit_site(const struct site *site, const struct user *guest, void *argument)
{
	struct walk *walk = argument;

	if (walk->result >= 0)
		walk->result = visit_files(walk, site);
}

int for_each_map_file(const struct session *session, const struct map_item *map,
		      int (*visit)(const struct map_file *file, void *argument), void *argument)
{
	struct walk walk = { session, map, visit, argument, 0 };
	int result = for_each_site(session, visit_site, &walk);

	return result < 0 ? result : walk.result;
}

static int compare_numbers(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Leaves the numbers of the entries that exist at the start of `index`, in order. */
static uint32_t read_index(const struct map_file *file, uint32_t *index, bool *damaged)
{
	const struct map_shape *shape = &file->map->shape;
	uint32_t count = 0;

	read_zeroed(file->fd, index, map_index_size(shape) * sizeof(*index),
		    sizeof(struct map_header));
	for (uint32_t i = 0; i < map_index_size(shape); i++) {
		if (index[i] > map_entry_count(shape))
			*damaged = true;
		else if (index[i])
			index[count++] = index[i] - 1;
	}
	qsort(index, count, sizeof(*index), compare_numbers);
	return count;
}

static bool measure_is_valid(const struct measure *measure)
{
	const struct measure plain = { measure->kind };

	return ich_measure_cells(measure) &&
	       (measure->kind == MEASURE_HISTOGRAM || memcmp(measure, &plain, sizeof(plain)) == 0);
}

int map_file_read_keys(const struct map_file *file, struct map_file_keys *keys)
{
	const struct map_shape *shape = &file->map->shape;
	AUTO_FREE uint32_t *numbers = calloc(map_index_size(shape), sizeof(*numbers));
	struct map_entry entries[ENTRIES_AT_ONCE];
	/* Entries that share cells could otherwise claim any amount of memory. */
	uint32_t cells_left = map_cell_count(shape), count, first = 0;

	*keys = (struct map_file_keys){ 0 };
	if (!numbers)
		return -ENOMEM;
	count = read_index(file, numbers, &keys->damaged);
	keys->keys = reallocarray(NULL, count + 1, sizeof(*keys->keys));
	if (!keys->keys)
		return -ENOMEM;
	for (uint32_t i = 0; i < count; i++) {
		const struct map_entry *entry;
		uint32_t cells;

		if (i == 0 || numbers[i] - first >= ENTRIES_AT_ONCE) {
			first = numbers[i];
			read_zeroed(file->fd, entries, sizeof(entries),
				    map_entries_offset(shape) + first * sizeof(*entry));
		}
		entry = &entries[numbers[i] - first];
		cells = ich_measure_cells(&entry->measure);
		if ((i && numbers[i] == numbers[i - 1]) || !measure_is_valid(&entry->measure) ||
		    entry->length > MAX_KEY_LENGTH || cells > cells_left ||
		    entry->cell > map_cell_count(shape) - cells) {
			keys->damaged = true;
			continue;
		}
		cells_left -= cells;
		keys->cell_limit = (uint32_t)max_u64(keys->cell_limit, entry->cell + cells);
		keys->keys[keys->count++] = (struct map_file_key){ *entry, numbers[i], cells };
	}
	return 0;
}

static uint32_t cell_size(const struct map_shape *shape, uint32_t row)
{
	return row >= shape->cpu_count * ROW_RSEQ_TOTALS ? sizeof(uint64_t) : shape->cell_size;
}

bool map_file_read_row(const struct map_file *file, uint32_t row, int64_t *cells, uint32_t count)
{
	uint64_t offset = map_row_offset(&file->map->shape, row);
	size_t size = cell_size(&file->map->shape, row);
	off_t data = lseek(file->fd, (off_t)offset, SEEK_DATA);

	if (data < 0 ? errno == ENXIO : (uint64_t)data >= offset + count * size)
		return false;
	read_zeroed(file->fd, cells, count * size, offset);
	for (uint32_t i = count; size == sizeof(int32_t) && i-- > 0;) {
		int32_t narrow;

		memcpy(&narrow, (const uint8_t *)cells + i * size, size);
		cells[i] = narrow;
	}
	return true;
}

static int64_t load_cell(const uint8_t *row, uint32_t size, uint32_t i)
{
	return size == 4 ? load_relaxed((const int32_t *)row + i) :
			   load_relaxed((const int64_t *)row + i);
}

static int64_t zero_cell(uint8_t *row, uint32_t size, uint32_t i)
{
	return size == 4 ? exchange((int32_t *)row + i, 0) : exchange((int64_t *)row + i, 0);
}

static uint64_t distance(int64_t a, int64_t b)
{
	return a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a;
}

/*
 * A program's add is a load and a store, and ours may fall between them. The old value then comes
 * back, and is taken out again. Only cells that were not 0 are touched, so no hole is committed.
 */
static void zero_row(uint8_t *row, uint32_t size, int64_t *old, uint32_t count)
{
	bool again = true;

	for (int pass = 0; again && pass < MAX_CLEAR_PASSES; pass++) {
		again = false;
		for (uint32_t i = 0; i < count; i++) {
			int64_t now = old[i] ? load_cell(row, size, i) : 0;
			bool is_back = now && (!pass || distance(now, old[i]) < distance(now, 0));

			old[i] = is_back ? zero_cell(row, size, i) : 0;
			again |= is_back;
		}
		if (again)
			usleep(STORE_DELAY_US);
	}
}

static int clear_mapped(const struct map_file *file, const struct map_file_keys *keys,
			struct map_header *header)
{
	const struct map_shape *shape = &file->map->shape;
	struct map_entry *entries =
		(struct map_entry *)((uint8_t *)header + map_entries_offset(shape));
	int64_t *cells = calloc(keys->cell_limit + 1, sizeof(*cells));

	if (!cells)
		return -ENOMEM;
	/* Totals come after their cells, so a carry in between is undone too. */
	for (uint32_t row = 0; row < map_row_count(shape); row++) {
		if (map_file_read_row(file, row, cells, keys->cell_limit))
			zero_row((uint8_t *)header + map_row_offset(shape, row),
				 cell_size(shape, row), cells, keys->cell_limit);
	}
	free(cells);
	for (const struct map_file_key *key = keys->keys; key < keys->keys + keys->count; key++) {
		if (key->entry.spill || key->entry.flags) {
			exchange(&entries[key->number].spill, 0);
			exchange(&entries[key->number].flags, 0);
		}
	}
	exchange(&header->full, 0);
	exchange(&header->no_memory, 0);
	return 0;
}

int map_file_clear(const struct map_file *file)
{
	uint64_t size = map_file_size(&file->map->shape);
	struct map_header *header = NULL;
	struct map_file_keys keys;
	int result = map_file_read_keys(file, &keys);

	if (result == 0)
		result = map_owned(file->site->dir, map_file_name(file->map->id, file->token).text,
				   size, file->site->uid, (void **)&header);
	if (result == 0) {
		mapping_in_use(header, size);
		result = clear_mapped(file, &keys, header);
		mapping_in_use(NULL, 0);
	}
	ich_unmap(header, size);
	free(keys.keys);
	return result < 0 && result != -ENOMEM && site_is_guest(file->site) ? 0 : result;
}
