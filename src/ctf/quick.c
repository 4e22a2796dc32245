#include "ctf/quick.h"

static bool suits_stream(const struct ctf_stream_class *stream)
{
	const struct ctf_short_header *header = stream->short_header;

	return header && header->align_mask == 7 && header->bits % 8 == 0 && stream->clock &&
	       stream->clock->frequency == NS_PER_S;
}

/* The size of an element, if the step ends with a sequence that suits; or 0. */
static uint32_t element_bytes(const struct ctf_plan *plan)
{
	const struct ctf_field *field = plan->field, *element;

	if (!field || field->extent != CTF_COUNTED || field->roles || !plan->loads ||
	    plan->loads_end[-1].to != field->source->slot * sizeof(struct ctf_value))
		return 0;
	if (field->kind == CTF_TEXT)
		return field->bits == 8;
	element = field->members;
	return ctf_is_plain_number(element) && element->bits % 8 == 0 ? element->bits / 8 : 0;
}

static bool suits_step(const struct ctf_plan *plan)
{
	return plan->align_mask <= 7 && plan->bits % 8 == 0 &&
	       (!plan->field || plan->is_string || element_bytes(plan));
}

static struct ctf_quick_step *make_step(struct pool *pool, const struct ctf_plan *plan,
					uint32_t header_bytes)
{
	uint32_t count = plan->loads ? (uint32_t)(plan->loads_end - plan->loads) : 0;
	uint32_t room = count + count % 2;
	struct ctf_quick_step *step =
		pool_take(pool, 1, sizeof(*step) + room * sizeof(*step->loads));

	if (!step)
		return NULL;
	step->bytes = header_bytes + (uint32_t)(plan->bits / 8);
	step->load_count = room;
	step->element_bytes = element_bytes(plan);
	step->tail_to = plan->field ? plan->field->slot * (uint32_t)sizeof(struct ctf_value) : 0;
	for (uint32_t i = 0; i < room; i++) {
		step->loads[i] = plan->loads[min_u64(i, count - 1)];
		step->loads[i].from += header_bytes;
	}
	return step;
}

void ctf_quick_add(struct pool *pool, struct ctf_stream_class *stream,
		   const struct ctf_event_class *class)
{
	const struct ctf_plan *plan = class->plan;
	struct ctf_quick_step *first, *last;

	if (!suits_stream(stream) || class->id >= CTF_QUICK_IDS ||
	    class->id > stream->short_header->last_id || !suits_step(plan))
		return;
	first = last = make_step(pool, plan, (uint32_t)(stream->short_header->bits / 8));
	while (last && !plan->is_last) {
		struct ctf_quick_step *step;

		if (!suits_step(plan + 1))
			return;
		step = make_step(pool, ++plan, 0);
		last->next = step;
		last = step;
	}
	if (!stream->quick_steps)
		stream->quick_steps = pool_take(pool, CTF_QUICK_IDS, sizeof(void *));
	if (!last || !stream->quick_steps)
		return;
	first->class = class;
	first->slot_count = class->slot_count;
	stream->quick_steps[class->id] = first;
}

struct ctf_quick ctf_quick_start(const struct ctf_stream_class *stream, uint64_t end)
{
	const struct ctf_short_header *header = stream->short_header;

	return (struct ctf_quick){
		.end = end / 8,
		.steps = stream->quick_steps,
		.id_mask = header->id_mask,
		.id_to = header->id_slot * sizeof(struct ctf_value),
		.time_shift = header->time_shift,
		.time_mask = header->time_mask,
		.offset_ns = stream->clock->offset_ns,
	};
}
