/* Where a probe sits. A plain value that owns nothing: assignment copies it, and zero is none. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "util/error.h"

#define LOCATION_NAME_SIZE 1024

enum location_kind {
	LOCATION_NONE,
	LOCATION_SYMBOL,  /* in the kernel: name, offset */
	LOCATION_ADDRESS, /* in the kernel: offset */
	LOCATION_ELF,	  /* a function of a program or library: path, name */
	LOCATION_SDT,	  /* a USDT probe: path, provider, name */
};

struct location {
	enum location_kind kind;
	uint64_t offset;
	char name[LOCATION_NAME_SIZE];
	char provider[LOCATION_NAME_SIZE];
	char path[PATH_MAX];
};

enum location_syntax {
	LOCATION_ANYWHERE, /* in a file, or SYMBOL, SYMBOL+OFFSET or ADDRESS with numbers as in C */
	LOCATION_IN_FILE,  /* [elf:]PATH:SYMBOL or sdt:PATH:PROVIDER:NAME */
	LOCATION_IN_NOTES, /* [sdt:]PATH:PROVIDER:NAME */
	LOCATION_PRINTED,  /* whatever location_print() wrote */
};

/* Looks at the text alone, and fails with a usage error. In a path, `\:` is a colon. */
int location_parse(struct location *location, const char *text, enum location_syntax syntax,
		   struct error *error);

/*
 * Makes the path absolute, so that it means the same to another process. A bare name is a command
 * on PATH, else a file here, else a system library ("libc", "libc.so.6").
 */
int location_anchor(struct location *location, struct error *error);

static inline bool location_in_kernel(const struct location *location)
{
	return location->kind == LOCATION_SYMBOL || location->kind == LOCATION_ADDRESS;
}

struct location_text {
	char text[2 * PATH_MAX + 2 * LOCATION_NAME_SIZE + 8];
};

/* For people and for a session's config. No location is "". */
struct location_text location_print(const struct location *location);

struct location_name {
	char text[128];
};

/* The event's name if the user gives none: "vfs_read", "vfs_read_0x4", "PROVIDER:NAME". */
struct location_name location_event_name(const struct location *location);

/*
 * LTTng's session files hold a location as elements, such as <symbol_name>, within one that
 * location_element() names. `get` returns NULL for an element that is absent.
 */
const char *location_element(const struct location *location);
void location_save(const struct location *location,
		   void (*put)(void *context, const char *element, const char *text),
		   void *context);
int location_load(struct location *location, const char *(*get)(void *context, const char *element),
		  void *context, struct error *error);
