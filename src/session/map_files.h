/* The files of one map: each user's, and each process's. All of them are untrusted. */
#pragma once

#include "session/site.h"

/* `token` is 0 for a user's file. */
struct file_name map_file_name(uint32_t map, uint32_t token);

struct map_file {
	const struct map_item *map;
	const struct site *site;
	uint32_t token;
	bool ended; /* its process had, before the file was opened */
	int fd;
	uint64_t inode;
	bool valid;		   /* it has this session's header */
	struct map_header *header; /* a copy, without the index */
};

/* Stops at the first visit that returns a negative errno, and returns that. */
int for_each_map_file(const struct session *session, const struct map_item *map,
		      int (*visit)(const struct map_file *file, void *argument), void *argument);

/* An entry that has passed its checks. */
struct map_file_key {
	struct map_entry entry;
	uint32_t number, cells;
};

struct map_file_keys {
	struct map_file_key *keys; /* for free() */
	uint32_t count;
	uint32_t cell_limit; /* all their cells are below it */
	bool damaged;	     /* others have failed */
};

/* Returns 0 or -ENOMEM. */
int map_file_read_keys(const struct map_file *file, struct map_file_keys *keys);

/*
 * Reads the first `count` cells of a row, each widened with its sign. Returns false, with nothing
 * read, if the row has never been written. Reading commits no memory.
 */
bool map_file_read_row(const struct map_file *file, uint32_t row, int64_t *cells, uint32_t count);

/* Zeroes the values, the flags and the counts of what was turned away. 0 or a negative errno. */
int map_file_clear(const struct map_file *file);
