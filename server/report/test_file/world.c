// A test that starts with WORLD() touches nothing real. What it does not list is missing, unset, or goes well.
static struct disprove_fact *disprove_facts;
static int disprove_fact_count;

void *disprove_zeroed(__SIZE_TYPE__, __SIZE_TYPE__) __asm__("calloc");
void *disprove_grown(void *, __SIZE_TYPE__) __asm__("realloc");

static void *disprove_keep(__SIZE_TYPE__ size) { return disprove_zeroed(1, size); }

void disprove_know(enum disprove_topic topic, const char *name, long long number, const char *bytes, __SIZE_TYPE__ size) {
    disprove_facts = disprove_grown(disprove_facts, (disprove_fact_count + 1) * sizeof *disprove_facts);
    disprove_facts[disprove_fact_count++] = (struct disprove_fact){topic, name, number, bytes, size};
}

static struct disprove_fact disprove_ask(struct disprove_question question) {
    for (int index = 0; index < disprove_fact_count; index++) {
        struct disprove_fact fact = disprove_facts[index];
        if (!fact.name || fact.topic != question.topic || __builtin_strcmp(fact.name, question.name) != 0) continue;
        disprove_facts[index].name = 0;
        return fact;
    }
    return (struct disprove_fact){question.topic, question.name, 0, "", 0};
}

#define DISPROVE_KNOW_EACH(topic, name, ...) \
    for (unsigned disprove_at = 0; disprove_at < sizeof(long long[]){__VA_ARGS__} / sizeof(long long); disprove_at++) \
    disprove_know(topic, name, (long long[]){__VA_ARGS__}[disprove_at], "", 0)

#define WORLD() (disprove_has_world = 1)
#define WORLD_FILE(path, text) disprove_know(DISPROVE_FILE, path, 1, text, sizeof text - 1)
#define WORLD_READ_ONLY(path) disprove_know(DISPROVE_READ_ONLY, path, 1, "", 0)
#define WORLD_VARIABLE(name, text) disprove_know(DISPROVE_VARIABLE, name, 1, text, sizeof text - 1)
// What a descriptor holds that the code was not handed by WORLD_OPEN_FILE or WORLD_PEER.
#define WORLD_DESCRIPTOR(number, is_file, text) disprove_know(DISPROVE_DESCRIPTOR, #number, is_file, text, sizeof text - 1)
// How many bytes each call of "read", "recv", "write" or "send" moves: 0 for all that it can, or -errno.
#define WORLD_TRANSFERS(call, ...) DISPROVE_KNOW_EACH(DISPROVE_TRANSFER, call, __VA_ARGS__)
#define WORLD_TIME(seconds) disprove_know(DISPROVE_START, "", seconds, "", 0)
// The microseconds before each reading of the clock: 0 for a few, and -1 for none.
#define WORLD_DELAYS(...) DISPROVE_KNOW_EACH(DISPROVE_DELAY, "", __VA_ARGS__)
// These give a FILE *, the descriptor of a file, and that of a pipe or a socket.
#define WORLD_STREAM(text) disprove_stream_of(text, sizeof text - 1)
#define WORLD_OPEN_FILE(text) disprove_descriptor_of(text, sizeof text - 1, 1)
#define WORLD_PEER(text) disprove_descriptor_of(text, sizeof text - 1, 0)
