#include "cli/oneshot/environment.h"

#include <errno.h>
#include <inttypes.h>
#include <paths.h>

#include "cli/options/preload.h"
#include "inspect/executable.h"
#include "inspect/lttng.h"
#include "shm/adapter_names.h"
#include "shm/bell.h"
#include "util/cleanup.h"
#include "util/commands.h"
#include "util/names.h"
#include "util/private_folder.h"

/* The loader splits at the first two and expands the third, and has no escape. */
#define SPECIAL " :$"
#define ANY_LINK_ORDER "verify_asan_link_order=0"

/* Returns a path to free() that leads to the same file, by a link to its folder. */
static char *plain_path(char *path, struct error *error)
{
	char *name = strrchr(path, '/'), *plain;
	AUTO_FREE char *link = NULL;
	struct path runtime;
	int result;

	*name++ = '\0';
	result = ich_runtime_path(&runtime);
	if (result == 0)
		result = ich_runtime_prepare(runtime.text);
	if (result < 0) {
		error_set(error, -result, "cannot use the runtime directory %s", runtime.text);
		return NULL;
	}
	if (strpbrk(runtime.text, SPECIAL)) {
		error_set(error, 0,
			  "cannot preload from %s: a space, ':' or '$' is in that path and in "
			  "ICHNO_DIR; set ICHNO_DIR to a path without",
			  path);
		return NULL;
	}
	link = text_of("%s/lib-%" PRIx64, runtime.text, checksum(path, strlen(path)));
	plain = link && (symlink(path, link) == 0 || errno == EEXIST) ?
			text_of("%s/%s", link, name) :
			NULL;
	if (!plain)
		error_set(error, errno, "cannot make a link in %s", runtime.text);
	return plain;
}

static int prepend(const char *variable, const char *item, struct error *error)
{
	const char *old = getenv(variable);
	AUTO_FREE char *list = old && *old ? text_of("%s:%s", item, old) : strdup(item);

	return list && setenv(variable, list, 1) == 0 ? 0 : fail_memory(error);
}

/* Takes over `path`, which may be NULL, and returns one to free() that a list can hold. */
static char *listable(char *path, struct error *error)
{
	char *plain = path && strpbrk(path, SPECIAL) ? plain_path(path, error) : path;

	if (plain != path)
		free(path);
	return plain;
}

/*
 * musl's loader would end a descendant for these libraries, but passes over a file that it cannot
 * find. So the path leads through a folder whose name only glibc's loader expands.
 */
static char *path_for_glibc(const char *name, struct error *error)
{
	AUTO_FREE char *file = private_path(name, error);
	AUTO_FREE char *folder = file ? listable(private_path("platforms", error), error) : NULL;
	char *path = folder ? text_of("%s/${PLATFORM}/../../%s", folder, name) : NULL;

	if (folder && !path)
		error_set(error, ENOMEM, "cannot preload %s", name);
	return path;
}

/* Puts the library of this name first in LD_PRELOAD, whatever characters its path has. */
static int preload_private(const char *name, struct error *error)
{
	const char *asan_options = getenv("ASAN_OPTIONS");
	AUTO_FREE char *path = path_for_glibc(name, error);

	if (!path)
		return -1;
	/* AddressSanitizer would end a program in which its library is not the first. */
	if ((!asan_options || !strstr(asan_options, ANY_LINK_ORDER)) &&
	    prepend("ASAN_OPTIONS", ANY_LINK_ORDER, error) < 0)
		return -1;
	return prepend("LD_PRELOAD", path, error);
}

static const char *obstacle(const struct traits *traits)
{
	if (!traits->is_dynamic)
		return "is linked statically; link it dynamically";
	if (traits->is_32_bit)
		return "is a 32-bit program; build it for 64 bits";
	if (traits->is_for_musl)
		return "is linked with musl; link it with glibc";
	return traits->changes_ids ? "is set-user-ID or set-group-ID; run it as its owner" : NULL;
}

/*
 * It is no failure, since the programs that this one starts may be another matter. Returns false if
 * its loader would refuse the libraries.
 */
static bool advise(unsigned int chosen, const char *program)
{
	struct traits traits = { 0 };
	char path[PATH_MAX];

	if (find_command(program, path))
		traits = read_traits(path);
	if (!traits.is_elf)
		return true;
	if (obstacle(&traits)) {
		say("%s cannot work on %s, which %s", preload_flag(chosen), program,
		    obstacle(&traits));
		return !traits.is_dynamic || !traits.is_32_bit;
	}
	if (chosen & PRELOAD_BIT(PRELOAD_MALLOC) && traits.defines_malloc)
		say("--malloc cannot work on %s, which has its own malloc; link its allocator or "
		    "sanitizer as a shared library",
		    program);
	if (chosen & PRELOAD_BIT(PRELOAD_FUNCTIONS) && !traits.calls_hooks)
		say("--functions shows no function of %s itself; build it with "
		    "-finstrument-functions, and without hooks of its own",
		    program);
	return true;
}

int preload_export(unsigned int chosen, const char *program, struct error *error)
{
	if (!chosen || !advise(chosen, program))
		return 0;
	/* The program may bring an older one, which lacks what these libraries need. */
	if (preload_private("../libichno.so.0", error) < 0)
		return -1;
	for (enum preload preload = 0; preload < PRELOAD_COUNT; preload++) {
		if (chosen & PRELOAD_BIT(preload) &&
		    preload_private(preload_library(preload), error) < 0)
			return -1;
	}
	return 0;
}

int offer_adapter(const char *command, struct error *error)
{
	enum lttng_use use = lttng_use_of_command(command);
	char *installed = private_path(ADAPTER_FOLDER "/" RESTART_PLUGIN, error);
	AUTO_FREE char *path = NULL;

	if (use == LTTNG_OLD)
		say("%s " OLD_LTTNG_CAUSE "; " OLD_LTTNG_REMEDY, command);
	else if (use && !installed)
		say("%s is built for LTTng-UST, and this ichno lacks the adapter for that; build "
		    "ichno with -Dlttng=enabled",
		    command);
	if (!installed)
		return 0;
	path = listable(installed, error);
	if (!path)
		return -1;
	if (setenv(PLUGIN_VARIABLE, path, 1) < 0)
		return fail_memory(error);
	*strrchr(path, '/') = '\0';
	return prepend("LD_LIBRARY_PATH", path, error);
}

int offer_lttng_commands(struct error *error)
{
	AUTO_FREE char *path = listable(private_path(ADAPTER_FOLDER, error), error);

	if (!path)
		return -1;
	if (setenv("PATH", _PATH_DEFPATH, 0) < 0)
		return fail_memory(error);
	return prepend("PATH", path, error);
}
