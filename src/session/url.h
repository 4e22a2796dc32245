/* LTTng's URLs for a relay. */
#pragma once

#include "session/network.h"

#define DEFAULT_CONTROL_PORT 5342
#define DEFAULT_DATA_PORT 5343

struct url {
	bool is_net;	/* net://, which names both of a relay's ports; else tcp:// */
	bool is_ipv6;	/* net6:// or tcp6://, or a host in brackets */
	char host[256]; /* without brackets */
	uint16_t port;	/* 0 if none was given, as is the next */
	uint16_t data_port;
	char path[MAX_URL_SIZE / 2]; /* without slashes around it; or empty */
};

/* Whether it has a scheme other than file://. */
bool is_network_url(const char *text);

/* A path or a file:// URL, as a path. */
const char *local_path(const char *text);

/*
 * net://HOST[:CONTROL_PORT[:DATA_PORT]][/PATH] or tcp://HOST[:PORT][/PATH]. A 4 or 6 may follow the
 * scheme's name. It looks no name up. A failure is a usage error.
 */
int url_parse(struct url *url, const char *text, struct error *error);

/* How a relay is shown, in the place of an output's directory. is_network_url() holds for it. */
struct relay_text {
	char text[2 * MAX_URL_SIZE + 8];
};

struct relay_text relay_text(const struct network *network);

/* Whether the URL names the trace's directory on the relay, which else goes by name and date. */
bool relay_has_path(const struct network *network);

/* Sets both of the network's URLs, with their ports: from one net://, or from two tcp://. */
int network_set_relay(struct network *network, const char *text, struct error *error);
int network_set_relay_pair(struct network *network, const char *control, const char *data,
			   struct error *error);
