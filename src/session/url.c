#include "session/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>

#include "util/names.h"
#include "util/units.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool is_network_url(const char *text)
{
	size_t length = strspn(text, LETTERS_AND_DIGITS);

	return length && starts_with(text + length, "://") && !starts_with(text, "file:");
}

const char *local_path(const char *text)
{
	return starts_with(text, "file://") ? text + strlen("file://") : text;
}

/* Each of these moves `*at` past its part, and returns what is wrong with that, or NULL. */

static const char *take_scheme(struct url *url, const char **at)
{
	static const char problem[] = "it starts with net://, net6://, tcp:// or tcp6://";

	url->is_net = strncasecmp(*at, "net", 3) == 0;
	if (!url->is_net && strncasecmp(*at, "tcp", 3) != 0)
		return problem;
	*at += 3;
	url->is_ipv6 = **at == '6';
	*at += **at == '4' || **at == '6';
	if (!starts_with(*at, "://"))
		return problem;
	*at += 3;
	return NULL;
}

static const char *take_host(struct url *url, const char **at)
{
	bool bracketed = **at == '[';
	const char *host = *at + bracketed;
	size_t length =
		strspn(host, bracketed ? LETTERS_AND_DIGITS ":." : LETTERS_AND_DIGITS ".-_");
	struct in6_addr address;

	if (!length || length >= sizeof(url->host))
		return "it needs a host, with brackets around an IPv6 address";
	memcpy(url->host, host, length);
	if (bracketed && (host[length] != ']' || inet_pton(AF_INET6, url->host, &address) != 1))
		return "brackets hold an IPv6 address";
	url->is_ipv6 |= bracketed;
	*at = host + length + bracketed;
	return NULL;
}

static const char *take_port(uint16_t *port, const char **at)
{
	char digits[8] = "";
	uint64_t number;
	size_t length;

	if (**at != ':')
		return NULL;
	length = strcspn(++*at, ":/");
	memcpy(digits, *at, min_u64(length, sizeof(digits) - 1));
	if (length > 5 || !parse_count(digits, UINT16_MAX, &number) || !number)
		return "a port is a number from 1 to 65535";
	*port = (uint16_t)number;
	*at += length;
	return NULL;
}

static const char *take_path(struct url *url, const char **at)
{
	size_t length;

	if (**at && **at != '/')
		return url->is_net ? "use net://HOST[:CONTROL_PORT[:DATA_PORT]][/PATH]" :
				     "use tcp://HOST[:PORT][/PATH]";
	*at += strspn(*at, "/");
	for (length = strlen(*at); length && (*at)[length - 1] == '/';)
		length--;
	if (length >= sizeof(url->path))
		return "its path is too long";
	memcpy(url->path, *at, length);
	for (const char *c = url->path; *c; c++) {
		bool starts_part = c == url->path || c[-1] == '/';

		if (iscntrl((unsigned char)*c))
			return "its path has a control character";
		if (starts_part && starts_with(c, "..") && (!c[2] || c[2] == '/'))
			return "its path cannot have '..'";
	}
	return NULL;
}

int url_parse(struct url *url, const char *text, struct error *error)
{
	const char *at = text, *problem;

	*url = (struct url){ 0 };
	if ((problem = take_scheme(url, &at)) || (problem = take_host(url, &at)) ||
	    (problem = take_port(&url->port, &at)) ||
	    (url->is_net && (problem = take_port(&url->data_port, &at))) ||
	    (problem = take_path(url, &at)))
		return fail_usage(error, "bad URL '%.200s': %s", text, problem);
	return 0;
}

/* tcp://HOST:PORT/PATH, or tcp6://. */
static void url_format(const struct url *url, char text[MAX_URL_SIZE])
{
	bool bracketed = strchr(url->host, ':');

	snprintf(text, MAX_URL_SIZE, "tcp%s://%s%s%s:%u/%s", url->is_ipv6 ? "6" : "",
		 bracketed ? "[" : "", url->host, bracketed ? "]" : "", url->port, url->path);
}

static void set_urls(struct network *network, struct url *control, struct url *data)
{
	if (!control->port)
		control->port = DEFAULT_CONTROL_PORT;
	if (!data->port)
		data->port = DEFAULT_DATA_PORT;
	*data->path = '\0';
	url_format(control, network->control_url);
	url_format(data, network->data_url);
}

int network_set_relay(struct network *network, const char *text, struct error *error)
{
	struct url control, data;

	if (url_parse(&control, text, error) < 0)
		return -1;
	if (!control.is_net)
		return fail_usage(
			error,
			"'%.200s' names one port of a relay's two; use net://, or --ctrl-url and --data-url",
			text);
	data = control;
	data.port = control.data_port;
	set_urls(network, &control, &data);
	return 0;
}

int network_set_relay_pair(struct network *network, const char *control, const char *data,
			   struct error *error)
{
	struct url urls[2];

	if (url_parse(&urls[0], control, error) < 0 || url_parse(&urls[1], data, error) < 0)
		return -1;
	if (urls[0].is_net || urls[1].is_net)
		return fail_usage(error,
				  "'%.200s' names both of a relay's ports; use tcp:// for one",
				  urls[0].is_net ? control : data);
	set_urls(network, &urls[0], &urls[1]);
	return 0;
}

struct relay_text relay_text(const struct network *network)
{
	struct url control, data = { 0 };
	struct relay_text text;
	struct error ignored;
	bool bracketed;

	snprintf(text.text, sizeof(text.text), "%s and %s", network->control_url,
		 network->data_url);
	if (url_parse(&control, network->control_url, &ignored) < 0 ||
	    url_parse(&data, network->data_url, &ignored) < 0 ||
	    strcmp(control.host, data.host) != 0)
		return text;
	bracketed = strchr(control.host, ':');
	snprintf(text.text, sizeof(text.text), "net%s://%s%s%s:%u:%u%s%s",
		 control.is_ipv6 ? "6" : "", bracketed ? "[" : "", control.host,
		 bracketed ? "]" : "", control.port, data.port, *control.path ? "/" : "",
		 control.path);
	return text;
}

bool relay_has_path(const struct network *network)
{
	struct url url;

	return url_parse(&url, network->control_url, &(struct error){ 0 }) == 0 && *url.path;
}
