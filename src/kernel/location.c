#include "kernel/location.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "util/cleanup.h"
#include "util/commands.h"
#include "util/names.h"

static bool parse_number(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 0);
	return isdigit((unsigned char)text[0]) && !*end && !errno;
}

static int set_part(char *part, size_t size, const char *what, const char *text,
		    struct error *error)
{
	if (!text || !*text)
		return fail_usage(error, "the location has no %s", what);
	if (strlen(text) >= size)
		return fail_usage(error, "the location's %s is longer than %zu bytes", what,
				  size - 1);
	memcpy(part, text, strlen(text) + 1);
	return 0;
}

static int set_name(char *part, const char *what, const char *text, struct error *error)
{
	if (set_part(part, LOCATION_NAME_SIZE, what, text, error) < 0)
		return -1;
	for (const char *c = text; *c; c++)
		if ((unsigned char)*c <= ' ' || *c == ':' || *c == '\\')
			return fail_usage(error, "'%s' is not a %s", text, what);
	return 0;
}

static int set_symbol(struct location *location, const char *symbol, const char *offset,
		      struct error *error)
{
	location->kind = LOCATION_SYMBOL;
	if (set_name(location->name, "kernel symbol", symbol, error) < 0)
		return -1;
	if (isdigit((unsigned char)symbol[0]) || strpbrk(symbol, "+-/"))
		return fail_usage(error, "'%s' is not SYMBOL, SYMBOL+OFFSET or an address", symbol);
	if (offset && (!parse_number(offset, &location->offset) || location->offset > UINT32_MAX))
		return fail_usage(error, "'%s' is not an offset, such as 16 or 0x10", offset);
	return 0;
}

static int set_address(struct location *location, const char *address, struct error *error)
{
	location->kind = LOCATION_ADDRESS;
	if (!parse_number(address, &location->offset) || !location->offset)
		return fail_usage(error, "'%s' is not an address, such as 0xffffffff81000000",
				  address);
	return 0;
}

static int set_file(struct location *location, const char *path, const char *provider,
		    const char *name, struct error *error)
{
	location->kind = provider ? LOCATION_SDT : LOCATION_ELF;
	if (set_part(location->path, sizeof(location->path), "path", path, error) < 0)
		return -1;
	if (provider && set_name(location->provider, "provider", provider, error) < 0)
		return -1;
	return set_name(location->name, provider ? "probe name" : "symbol", name, error);
}

static int parse_kernel(struct location *location, char *text, struct error *error)
{
	char *plus = strchr(text, '+');

	if (isdigit((unsigned char)text[0]))
		return set_address(location, text, error);
	if (plus)
		*plus = '\0';
	return set_symbol(location, trim(text), plus ? trim(plus + 1) : NULL, error);
}

/* Cuts at each bare colon, and undoes escapes. Returns how many parts there are. */
static size_t split(char *text, char *parts[], size_t most)
{
	size_t count = 1;
	char *to = text;

	parts[0] = text;
	for (const char *from = text; *from; from++) {
		if (*from == ':') {
			*to++ = '\0';
			if (count < most)
				parts[count] = to;
			count++;
			continue;
		}
		if (*from == '\\' && (from[1] == ':' || from[1] == '\\'))
			from++;
		*to++ = *from;
	}
	*to = '\0';
	return count;
}

static int parse_file(struct location *location, char *text, const char *typed, bool notes,
		      struct error *error)
{
	char *parts[4];
	size_t count = split(text, parts, 4);

	if (count == 4 && !strcasecmp(parts[0], "sdt"))
		return set_file(location, parts[1], trim(parts[2]), trim(parts[3]), error);
	if (notes && count == 3 && strcasecmp(parts[0], "sdt") != 0)
		return set_file(location, parts[0], trim(parts[1]), trim(parts[2]), error);
	if (notes)
		return fail_usage(error, "'%s' is not PATH:PROVIDER:NAME", typed);
	if (count == 3 && !strcasecmp(parts[0], "elf"))
		return set_file(location, parts[1], NULL, trim(parts[2]), error);
	if (count == 2)
		return set_file(location, parts[0], NULL, trim(parts[1]), error);
	return fail_usage(error, "'%s' is not [elf:]PATH:SYMBOL or sdt:PATH:PROVIDER:NAME%s", typed,
			  strstr(typed, "::") ? "; give a C++ function's mangled name" : "");
}

int location_parse(struct location *location, const char *text, enum location_syntax syntax,
		   struct error *error)
{
	char copy[sizeof(struct location_text)];

	memset(location, 0, sizeof(*location));
	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		return fail_usage(error, "the location is longer than %zu bytes", sizeof(copy) - 1);
	if (syntax == LOCATION_PRINTED && !*text)
		return 0;
	if ((syntax == LOCATION_ANYWHERE || syntax == LOCATION_PRINTED) && !strchr(text, ':'))
		return parse_kernel(location, trim(copy), error);
	return parse_file(location, trim(copy), text, syntax == LOCATION_IN_NOTES, error);
}

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* "libz" is libz.so.1 rather than libz.so, which may be a linker script. */
static bool find_library_in(const char *dir, const char *name, char found[static PATH_MAX])
{
	if (snprintf(found, PATH_MAX, "%s/%s", dir, name) < PATH_MAX && is_file(found))
		return true;
	for (int version = 99; version >= 0; version--)
		if (snprintf(found, PATH_MAX, "%s/%s.so.%d", dir, name, version) < PATH_MAX &&
		    is_file(found))
			return true;
	return snprintf(found, PATH_MAX, "%s/%s.so", dir, name) < PATH_MAX && is_file(found);
}

static bool find_library(const char *name, char found[static PATH_MAX])
{
	void *self = dlopen(NULL, RTLD_LAZY);
	AUTO_FREE Dl_serinfo *search = NULL;
	Dl_serinfo sizes;

	if (dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) != 0 || !(search = malloc(sizes.dls_size)))
		return false;
	*search = sizes;
	if (dlinfo(self, RTLD_DI_SERINFO, search) != 0)
		return false;
	for (unsigned int i = 0; i < search->dls_cnt; i++)
		if (find_library_in(search->dls_serpath[i].dls_name, name, found))
			return true;
	return false;
}

int location_anchor(struct location *location, struct error *error)
{
	char found[PATH_MAX], absolute[PATH_MAX];
	const char *path = location->path;

	if (location->kind != LOCATION_ELF && location->kind != LOCATION_SDT)
		return 0;
	if (!strchr(path, '/')) {
		if (find_command(path, found) || (!is_file(path) && find_library(path, found)))
			path = found;
		else if (!is_file(path))
			return fail(error, 0, "'%s' is not a command, a file here or a library",
				    path);
	}
	if (!realpath(path, absolute))
		return fail(error, errno, "cannot probe %s", path);
	memcpy(location->path, absolute, strlen(absolute) + 1);
	return 0;
}

struct location_text location_print(const struct location *location)
{
	struct location_text out = { "" };
	char *at = out.text, *end = out.text + sizeof(out.text);

	if (location->kind == LOCATION_ADDRESS)
		snprintf(at, sizeof(out.text), "%#" PRIx64, location->offset);
	else if (location->kind == LOCATION_SYMBOL && location->offset)
		snprintf(at, sizeof(out.text), "%s+%#" PRIx64, location->name, location->offset);
	else if (location->kind == LOCATION_SYMBOL)
		snprintf(at, sizeof(out.text), "%s", location->name);
	if (location->kind != LOCATION_ELF && location->kind != LOCATION_SDT)
		return out;

	at = stpcpy(at, location->kind == LOCATION_SDT ? "sdt:" : "elf:");
	for (const char *c = location->path; *c; c++) {
		if (*c == ':' || *c == '\\')
			*at++ = '\\';
		*at++ = *c;
	}
	snprintf(at, (size_t)(end - at), "%s%s:%s", location->kind == LOCATION_SDT ? ":" : "",
		 location->provider, location->name);
	return out;
}

struct location_name location_event_name(const struct location *location)
{
	struct location_name out;

	if (location->kind == LOCATION_ADDRESS)
		snprintf(out.text, sizeof(out.text), "probe_%" PRIx64, location->offset);
	else if (location->kind == LOCATION_SDT)
		snprintf(out.text, sizeof(out.text), "%.60s:%.60s", location->provider,
			 location->name);
	else if (location->offset)
		snprintf(out.text, sizeof(out.text), "%.100s_%#" PRIx64, location->name,
			 location->offset);
	else
		snprintf(out.text, sizeof(out.text), "%.120s", location->name);
	for (char *c = out.text; *c; c++)
		if (!isalnum((unsigned char)*c) && *c != ':')
			*c = '_';
	return out;
}

const char *location_element(const struct location *location)
{
	if (location->kind == LOCATION_SDT)
		return "userspace_probe_tracepoint_attributes";
	if (location->kind == LOCATION_ELF)
		return "userspace_probe_function_attributes";
	return "probe_attributes";
}

void location_save(const struct location *location,
		   void (*put)(void *context, const char *element, const char *text), void *context)
{
	char number[24];

	snprintf(number, sizeof(number), "%" PRIu64, location->offset);
	switch (location->kind) {
	case LOCATION_NONE:
		break;
	case LOCATION_SYMBOL:
		put(context, "symbol_name", location->name);
		put(context, "offset", number);
		break;
	case LOCATION_ADDRESS:
		put(context, "address", number);
		break;
	case LOCATION_ELF:
		put(context, "lookup_method", "ELF");
		put(context, "binary_path", location->path);
		put(context, "function_name", location->name);
		break;
	case LOCATION_SDT:
		put(context, "lookup_method", "SDT");
		put(context, "binary_path", location->path);
		put(context, "provider_name", location->provider);
		put(context, "probe_name", location->name);
		break;
	}
}

int location_load(struct location *location, const char *(*get)(void *context, const char *element),
		  void *context, struct error *error)
{
	const char *path = get(context, "binary_path");
	const char *provider = get(context, "provider_name");
	const char *symbol = get(context, "symbol_name");
	const char *address = get(context, "address");
	int status;

	memset(location, 0, sizeof(*location));
	if (path || provider)
		status = set_file(location, path, provider,
				  get(context, provider ? "probe_name" : "function_name"), error);
	else if (address && (!symbol || !*symbol))
		status = set_address(location, address, error);
	else
		status = set_symbol(location, symbol ? symbol : get(context, "name"),
				    get(context, "offset"), error);
	error->usage = false;
	return status;
}
