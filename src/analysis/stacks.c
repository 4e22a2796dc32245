#include "analysis/stacks.h"

#include <linux/perf_event.h>

#include "analysis/fields.h"
#include "analysis/table.h"
#include "ctf/decode.h"
#include "kernel/id_table.h"
#include "util/names.h"
#include "util/pool.h"

#define MAX_FRAMES 1024
#define MAX_PROFILE_NAME 256
/* Past this, new stacks lose their callers; so the last nodes serve to keep self costs right. */
#define WHOLE_NODES (MAX_STACK_NODES / 5 * 4)
#define SLOTS ((size_t)1 << 20)
#define RECENT_STACKS ((size_t)1 << 14)

_Static_assert(MAX_STACK_NODES < SLOTS / 2, "the table of nodes stays sparse");

struct plan {
	bool is_made, matters, is_sample;
	const struct ctf_field *kernel, *user, *ip, *mode, *period, *source;
	struct profile *profile; /* of its last event */
};

struct stacks {
	struct symbols *symbols;
	sample_sink *sink;
	void *context;
	struct table plans;
	struct stack_node *nodes;
	uint32_t *slots; /* nodes, hashed by parent and function */
	uint32_t node_count, profile_count;
	uint64_t truncated;
	struct id_table thread_names, profile_names;
	struct pool pool;
	struct profile profiles[MAX_PROFILES], *timed;
	struct recent {
		uint64_t print;
		uint32_t node;
	} recent[RECENT_STACKS];
};

/* Innermost first. */
struct frames {
	const struct function *functions[MAX_FRAMES];
	size_t count;
};

static const struct function truncated = { "[truncated]" }, unknown = { "[unknown]" };

struct stacks *stacks_create(struct symbols *symbols, sample_sink *sink, void *context)
{
	struct stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks)
		return NULL;
	stacks->symbols = symbols;
	stacks->sink = sink;
	stacks->context = context;
	stacks->node_count = 1;
	stacks->nodes = calloc(MAX_STACK_NODES + MAX_PROFILES, sizeof(*stacks->nodes));
	stacks->slots = calloc(SLOTS, sizeof(*stacks->slots));
	if (stacks->nodes && stacks->slots)
		return stacks;
	stacks_destroy(stacks);
	return NULL;
}

void stacks_destroy(struct stacks *stacks)
{
	if (!stacks)
		return;
	table_deinit(&stacks->plans);
	id_table_deinit(&stacks->thread_names);
	id_table_deinit(&stacks->profile_names);
	pool_deinit(&stacks->pool);
	free(stacks->nodes);
	free(stacks->slots);
	free(stacks);
}

static struct plan make_plan(const struct ctf_event_class *class)
{
	struct plan plan = {
		.is_made = true,
		.is_sample = strcmp(class->name, "perf:sample") == 0,
		.kernel = if_numbers(ctf_find_context(class, "callstack_kernel")),
		.user = if_numbers(ctf_find_context(class, "callstack_user")),
	};

	if (plan.is_sample) {
		plan.ip = number_field(class, "ip");
		plan.mode = number_field(class, "mode");
		plan.period = number_field(class, "period");
		plan.source = text_field(class, "event");
	}
	/*
	 * The stack of a state dump is the tracer's own, and a library's details repeat dlopen's.
	 */
	plan.matters = plan.is_sample || ((plan.kernel || plan.user) && !class->is_naming &&
					  !starts_with(class->name, "lttng_ust_statedump:") &&
					  strcmp(class->name, "lttng_ust_dl:build_id") != 0 &&
					  strcmp(class->name, "lttng_ust_dl:debug_link") != 0 &&
					  !starts_with(class->name, "lttng_ust_lib:"));
	return plan;
}

static struct profile *find_profile(struct stacks *stacks, struct plan *plan,
				    const struct ctf_event *event)
{
	struct ctf_text name = text_or_empty(event, plan->source);
	struct profile *profile = plan->profile;
	struct id_entry *entry;
	uint64_t key;

	name.size = strnlen(name.bytes, min_u64(name.size, MAX_PROFILE_NAME));
	if (profile && (!plan->source || (strlen(profile->name) == name.size &&
					  memcmp(profile->name, name.bytes, name.size) == 0)))
		return profile;
	if (!name.size)
		name = (struct ctf_text){ event->class->name, strlen(event->class->name) };
	key = mix(checksum(name.bytes, name.size), plan->is_sample) | 1;
	profile = id_table_find(&stacks->profile_names, key);
	if (profile || stacks->profile_count == MAX_PROFILES)
		return plan->profile = profile;
	profile = &stacks->profiles[stacks->profile_count];
	profile->name = pool_text(&stacks->pool, name.bytes, name.size);
	entry = profile->name ? id_table_add(&stacks->profile_names, key) : NULL;
	if (!entry)
		return NULL;
	profile->index = stacks->profile_count++;
	profile->root = stacks->node_count++;
	profile->is_sampled = plan->is_sample;
	return entry->pointer = plan->profile = profile;
}

/* All but the first are return addresses, which can lie past the end of the caller. */
static void add_frames(struct stacks *stacks, struct frames *frames, const struct ctf_event *event,
		       const struct ctf_field *list, const struct thread *user)
{
	struct ctf_elements elements = ctf_elements(event, list);

	for (uint64_t back = 0; frames->count < MAX_FRAMES && ctf_next_element(&elements);
	     back = 1) {
		uint64_t address = ctf_value(event, elements.field)->u;

		if (address)
			frames->functions[frames->count++] =
				user ? symbols_find(stacks->symbols, user, address - back) :
				       symbols_find_kernel(stacks->symbols, event->trace,
							   address - back);
	}
}

/* A sample's own address is its innermost frame, unless its stack starts there anyway. */
static void find_frames(struct stacks *stacks, struct frames *frames, const struct plan *plan,
			const struct ctf_event *event, const struct thread *thread)
{
	uint64_t ip = (uint64_t)number_or(event, plan->ip, 0);
	bool in_kernel = number_or(event, plan->mode, 0) == PERF_RECORD_MISC_KERNEL;

	frames->count = 0;
	if (plan->kernel)
		add_frames(stacks, frames, event, plan->kernel, NULL);
	if (!frames->count && ip && in_kernel)
		frames->functions[frames->count++] =
			symbols_find_kernel(stacks->symbols, event->trace, ip);
	if (plan->user)
		add_frames(stacks, frames, event, plan->user, thread);
	if (!frames->count && plan->is_sample)
		frames->functions[frames->count++] =
			ip ? symbols_find(stacks->symbols, thread, ip) : &unknown;
}

static const struct function *thread_label(struct stacks *stacks, const struct thread *thread)
{
	const char *name = *thread_name(thread) ? thread_name(thread) : "[unnamed]";
	uint64_t key = mix(checksum(name, strlen(name)), thread->host) | 1;
	struct function *label = id_table_find(&stacks->thread_names, key);
	struct id_entry *entry;
	char on_host[256];

	if (label || stacks->thread_names.count >= MAX_THREADS)
		return label ? label : &truncated;
	if (thread->host_name) {
		snprintf(on_host, sizeof(on_host), "%.200s/%s", thread->host_name, name);
		name = on_host;
	}
	label = pool_take(&stacks->pool, 1, sizeof(*label));
	name = pool_text(&stacks->pool, name, strlen(name));
	entry = label && name ? id_table_add(&stacks->thread_names, key) : NULL;
	if (!entry)
		return &truncated;
	label->name = name;
	return entry->pointer = label;
}

/* Returns 0 if the parent is 0, or if there is no such child and `most` nodes are in use. */
static uint32_t child_of(struct stacks *stacks, uint32_t parent, const struct function *function,
			 uint32_t most)
{
	size_t at = mix(mix(0, parent), (uintptr_t)function) % SLOTS;
	struct stack_node *nodes = stacks->nodes;
	uint32_t index = nodes[parent].child;

	/* Most callers have one callee, which is then the next node and already in the cache. */
	if (index && nodes[index].function == function)
		return index;
	for (; parent && (index = stacks->slots[at]); at = (at + 1) % SLOTS) {
		if (nodes[index].parent == parent && nodes[index].function == function)
			return index;
	}
	if (!parent || stacks->node_count >= most)
		return 0;
	index = stacks->slots[at] = stacks->node_count++;
	nodes[index] = (struct stack_node){ function, parent, .sibling = nodes[parent].child,
					    .is_thread = !nodes[parent].parent };
	return nodes[parent].child = index;
}

static uint32_t place(struct stacks *stacks, const struct profile *profile,
		      const struct frames *frames, const struct thread *thread)
{
	uint32_t top =
		child_of(stacks, profile->root, thread_label(stacks, thread), MAX_STACK_NODES);
	uint32_t node = top;

	for (size_t i = frames->count; i-- && node;)
		node = child_of(stacks, node, frames->functions[i], WHOLE_NODES);
	if (likely(node))
		return node;
	stacks->truncated++;
	top = child_of(stacks, top, &truncated, MAX_STACK_NODES);
	node = child_of(stacks, top, frames->functions[0], MAX_STACK_NODES);
	return node ? node : top;
}

static uint64_t word_at(const void *words, size_t index)
{
	return ctf_load((const uint8_t *)words + index * sizeof(uint64_t));
}

/* Each pair of words takes one wide product, which is less of a wait than two of mix(). */
static inline uint64_t mix_words(uint64_t print, const void *words, size_t count)
{
	for (size_t i = 0; i < count; i += 2) {
		uint64_t second = i + 1 < count ? word_at(words, i + 1) : 0;
		unsigned __int128 product =
			(unsigned __int128)(word_at(words, i) ^ 0xa0761d6478bd642f) *
			(second ^ print ^ 0xe7037ed1a0b428db);

		print = (uint64_t)product ^ (uint64_t)(product >> 64);
	}
	return print + count;
}

/* A hash of all that decides an event's node; or 0 if its addresses are not plain words. */
static uint64_t print_of(struct stacks *stacks, const struct plan *plan,
			 const struct ctf_event *event, const struct thread *thread)
{
	const struct ctf_field *lists[] = { plan->kernel, plan->user };
	const uint64_t facts[] = { event->class->index, plan->profile->index,
				   symbols_version(stacks->symbols, thread),
				   (uint64_t)number_or(event, plan->ip, 0),
				   (uint64_t)number_or(event, plan->mode, 0) };
	uint64_t print = mix_words(0, thread_name(thread), TASK_NAME_SIZE / sizeof(uint64_t));

	print = mix_words(print, facts, COUNT_OF(facts));
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		const struct ctf_value *value = lists[i] ? ctf_value(event, lists[i]) : NULL;

		if (value && (lists[i]->members->bits != 64 || value->bit % 8))
			return 0;
		if (value && value->size)
			print = mix_words(print, value->data + value->bit / 8, value->size);
	}
	return print;
}

/* Returns 0 for an event with no stack, or no room. */
static uint32_t find_node(struct stacks *stacks, const struct plan *plan,
			  const struct ctf_event *event, const struct thread *thread)
{
	uint64_t print = print_of(stacks, plan, event, thread), cut = stacks->truncated;
	struct recent *recent = &stacks->recent[print % RECENT_STACKS];
	struct frames frames;
	uint32_t node;

	if (print && recent->print == print)
		return recent->node;
	find_frames(stacks, &frames, plan, event, thread);
	plan->profile->has_stacks |= frames.count > 1;
	node = frames.count ? place(stacks, plan->profile, &frames, thread) : 0;
	if (stacks->truncated == cut)
		*recent = (struct recent){ print, node };
	return node;
}

bool stacks_feed(struct stacks *stacks, const struct ctf_event *event, const struct thread *thread)
{
	struct plan *plan = TABLE_AT(&stacks->plans, event->class->index, struct plan);
	struct sample sample = { event, thread };

	if (plan && !plan->is_made)
		*plan = make_plan(event->class);
	if (!plan || !plan->matters)
		return false;
	sample.profile = find_profile(stacks, plan, event);
	stacks->truncated += !sample.profile;
	if (!sample.profile || !(sample.node = find_node(stacks, plan, event, thread)))
		return true;
	sample.weight = max_u64((uint64_t)number_or(event, plan->period, 1), 1);
	stacks->nodes[sample.node].samples++;
	stacks->nodes[sample.node].weight += sample.weight;
	if (stacks->sink)
		stacks->sink(stacks->context, &sample);
	return true;
}

/* Past a bound, a call counts as its caller. */
uint32_t stacks_place_call(struct stacks *stacks, uint32_t outer, size_t depth,
			   const struct function *function, const struct thread *thread)
{
	uint32_t node;

	if (unlikely(!stacks->timed)) {
		if (stacks->profile_count == MAX_PROFILES)
			return 0;
		stacks->timed = &stacks->profiles[stacks->profile_count];
		*stacks->timed = (struct profile){ "function time", stacks->profile_count++,
						   stacks->node_count++, .is_timed = true,
						   .has_stacks = true };
	}
	if (!depth)
		outer = child_of(stacks, stacks->timed->root, thread_label(stacks, thread),
				 MAX_STACK_NODES);
	node = depth < MAX_FRAMES ? child_of(stacks, outer, function, WHOLE_NODES) : 0;
	return node ? node : outer;
}

void stacks_charge_call(struct stacks *stacks, uint32_t node, uint64_t self_ns)
{
	stacks->nodes[node].samples++;
	stacks->nodes[node].weight += self_ns;
}

void stacks_finish(struct stacks *stacks)
{
	for (uint32_t i = stacks->node_count - 1; i; i--) {
		struct stack_node *node = &stacks->nodes[i], *parent = &stacks->nodes[node->parent];

		node->total_samples += node->samples;
		node->total_weight += node->weight;
		parent->total_samples += node->total_samples;
		parent->total_weight += node->total_weight;
	}
}

uint32_t stacks_profile_count(const struct stacks *stacks)
{
	return stacks->profile_count;
}

const struct profile *stacks_profile(const struct stacks *stacks, uint32_t index)
{
	return &stacks->profiles[index];
}

uint32_t stacks_node_count(const struct stacks *stacks)
{
	return stacks->node_count;
}

const struct stack_node *stacks_node(const struct stacks *stacks, uint32_t index)
{
	return &stacks->nodes[index];
}

uint64_t stacks_truncated(const struct stacks *stacks)
{
	return stacks->truncated;
}

struct tally {
	struct id_table places; /* from a function to 1 more than its index */
	struct table costs, depths;
};

/* NOLINTNEXTLINE(misc-no-recursion): a tree is at most MAX_FRAMES deep. */
static bool add_costs(struct tally *tally, const struct stack_node *nodes, uint32_t parent)
{
	for (uint32_t at = nodes[parent].child; at; at = nodes[at].sibling) {
		const struct stack_node *node = &nodes[at];
		struct id_entry *entry = id_table_add(&tally->places, (uintptr_t)node->function);
		struct function_cost *cost;
		uint32_t *depth;
		size_t index;

		if (!entry)
			return false;
		entry->number = entry->number ? entry->number : tally->places.count;
		index = entry->number - 1;
		cost = TABLE_AT(&tally->costs, index, struct function_cost);
		depth = TABLE_AT(&tally->depths, index, uint32_t);
		if (!cost || !depth)
			return false;
		cost->function = node->function;
		cost->self_samples += node->samples;
		cost->self_weight += node->weight;
		if ((*depth)++ == 0) {
			cost->total_samples += node->total_samples;
			cost->total_weight += node->total_weight;
		}
		if (!add_costs(tally, nodes, at))
			return false;
		((uint32_t *)tally->depths.items)[index]--;
	}
	return true;
}

static int compare_costs(const void *left, const void *right)
{
	const struct function_cost *a = left, *b = right;

	if (a->self_weight != b->self_weight)
		return a->self_weight < b->self_weight ? 1 : -1;
	if (a->total_weight != b->total_weight)
		return a->total_weight < b->total_weight ? 1 : -1;
	return strcmp(a->function->name, b->function->name);
}

struct function_cost *stacks_costs(const struct stacks *stacks, const struct profile *profile,
				   size_t *count)
{
	const struct stack_node *nodes = stacks->nodes;
	struct tally tally = { 0 };
	bool whole = TABLE_AT(&tally.costs, 0, struct function_cost);

	for (uint32_t thread = nodes[profile->root].child; thread; thread = nodes[thread].sibling)
		whole = whole && add_costs(&tally, nodes, thread);
	*count = whole ? tally.places.count : 0;
	if (whole)
		qsort(tally.costs.items, *count, sizeof(struct function_cost), compare_costs);
	else
		table_deinit(&tally.costs);
	id_table_deinit(&tally.places);
	table_deinit(&tally.depths);
	return tally.costs.items;
}
