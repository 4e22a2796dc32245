/* How a session reaches beyond its directory: to live viewers, or to a relay. */
#pragma once

#include <netinet/in.h>

#include "shm/config.h"
#include "util/error.h"

#define DEFAULT_LIVE_DELAY_US 1000000
#define MAX_LIVE_DELAY_US UINT32_MAX /* as the protocol and LTTng's files hold it */
#define DEFAULT_LIVE_PORT 5344
#define DEFAULT_LIVE_ADDRESS "127.0.0.1"
#define MAX_URL_SIZE 1024

/*
 * Only a relay for snapshots changes once the session exists. All zeros for a session that stays on
 * its disk.
 */
struct network {
	uint64_t live_delay_us; /* 0 unless the session is live */
	uint64_t spool_size;	/* 0 for the default */
	/* Where ichno serves viewers. With a relay, that does, and these are 0 and empty. */
	uint64_t live_port;
	char live_address[ALIGN_UP(INET6_ADDRSTRLEN, 8)]; /* in numbers */
	/* Whole URLs; the first has the trace's path. Empty without a relay. */
	char control_url[MAX_URL_SIZE], data_url[MAX_URL_SIZE];
};

struct network_item {
	struct item item;
	struct network network;
};

_Static_assert(sizeof(struct network_item) == 2128, "shared layout");

static inline bool network_has_relay(const struct network *network)
{
	return *network->control_url;
}

static inline bool network_serves_viewers(const struct network *network)
{
	return network->live_delay_us && !network_has_relay(network);
}

static inline bool network_is_used(const struct network *network)
{
	return network->live_delay_us || network_has_relay(network);
}

/* Never NULL. It lasts as long as the config. */
const struct network *config_network(const struct config *config);

/* Takes an IPv4 or IPv6 address in numbers, or "localhost". */
int network_set_live_address(struct network *network, const char *text, struct error *error);

/* Fills in the defaults, and refuses what cannot go with a session of these flags. */
int network_settle(struct network *network, uint32_t config_flags, bool has_output,
		   struct error *error);
