/* Finds the blocks that the checked code allocated and nothing points to. Any word that could be a pointer is one. */
#include <link.h>

enum { MOST_WATCHED = 1 << 15, MOST_KEPT = 4096, MOST_HELD = 64 };

/* Every block of the run is here. Those of the harness and the C library are not the code's own, and are roots. */
static struct block {
    const char *start;
    size_t size;
    uint8_t is_live, is_own, is_from_entry, is_marked;
    uint32_t callers[MOST_CALLERS];
} blocks[MOST_WATCHED];
static uint32_t block_count, by_address[MOST_WATCHED], live_count, pending[MOST_WATCHED], pending_count;
/* From an address to its block. An entry may be from an earlier run, so it is checked against the block. */
static uint32_t block_index[4 * MOST_WATCHED];
static uintptr_t kept[MOST_KEPT];
static struct { const char *start; size_t size; } held[MOST_HELD];
static uint32_t kept_count, held_count;
static int is_watching_heap, has_lost_track, is_past_set_up;

__attribute__((weak)) int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                                                    void (*)(const volatile void *));

static uint32_t *index_of(const volatile void *start) {
    return &block_index[(uint32_t)((uintptr_t)start >> 4) * 2654435761u >> 15];
}

static void note_allocation(const volatile void *start, size_t size) {
    if (!is_watching_heap) return;
    has_lost_track |= block_count == MOST_WATCHED;
    if (has_lost_track) return;
    struct block *block = &blocks[*index_of(start) = block_count++];
    block->start = (const char *)start;
    block->size = size;
    block->is_live = 1;
    block->is_own = 0;
}

static void note_release(const volatile void *start) {
    if (!is_watching_heap || has_lost_track) return;
    uint32_t at = *index_of(start);
    if (at >= block_count || blocks[at].start != start || !blocks[at].is_live)
        for (at = block_count; at-- > 0 && (blocks[at].start != start || !blocks[at].is_live);) {}
    if (at < block_count) blocks[at].is_live = 0;
}

/* In a fresh process this is called before the code's constructors too, and their blocks stay in the list. */
void disprove_start_leaks(void) {
    static int has_hooks;
    is_watching_heap = disprove_is_examined && disprove_examination->kinds & (LEAKS | HANGS);
    if (is_watching_heap && !has_hooks && __sanitizer_install_malloc_and_free_hooks)
        has_hooks = __sanitizer_install_malloc_and_free_hooks(note_allocation, note_release);
    if (disprove_exchange->mode & SEARCHING) block_count = has_lost_track = 0;
    kept_count = held_count = is_past_set_up = 0;
}

/* `frame` is that of the allocating function. Checked code has frame pointers, but the C library may lack them. */
void disprove_own_block(void *start, void **frame) {
    if (!is_watching_heap || has_lost_track || !block_count || blocks[block_count - 1].start != start) return;
    struct block *block = &blocks[block_count - 1];
    block->is_own = disprove_stack_base != NULL;
    block->is_from_entry = is_past_set_up && !disprove_is_in_teardown;
    for (uint32_t depth = 0; depth < MOST_CALLERS; depth++) {
        block->callers[depth] = frame ? (uintptr_t)frame[1] : 0;
        void **outer = frame ? frame[0] : NULL;
        frame = outer > frame && (char *)(outer + 2) <= disprove_stack_base ? outer : NULL;
    }
}

static void sort_live_blocks(void) {
    live_count = 0;
    for (uint32_t at = 0; at < block_count; at++) {
        blocks[at].is_marked = 0;
        if (blocks[at].is_live && blocks[at].is_own) by_address[live_count++] = at;
    }
    for (uint32_t gap = live_count / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11) {
        for (uint32_t next = gap; next < live_count; next++) {
            uint32_t moved = by_address[next], at = next;
            for (; at >= gap && blocks[by_address[at - gap]].start > blocks[moved].start; at -= gap)
                by_address[at] = by_address[at - gap];
            by_address[at] = moved;
        }
    }
}

/* A pointer into a block, or just past it, keeps it. */
static void mark(const char *pointer) {
    uint32_t low = 0, high = live_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        *(blocks[by_address[middle]].start <= pointer ? &low : &high) = middle;
    }
    struct block *block = &blocks[by_address[low]];
    if (block->is_marked || (uintptr_t)pointer - (uintptr_t)block->start > block->size) return;
    block->is_marked = 1;
    pending[pending_count++] = by_address[low];
}

/* Replay also looks for packed pointers, and for those with a tag in their top bits. */
static void mark_from(const char *start, size_t size) {
    typedef uintptr_t __attribute__((may_alias, aligned(1))) word;
    const struct block *last = &blocks[by_address[live_count - 1]];
    uintptr_t lowest = (uintptr_t)blocks[by_address[0]].start, span = (uintptr_t)last->start + last->size - lowest;
    size_t stride = disprove_exchange->mode & SEARCHING ? sizeof(word) : 1;
    for (size_t at = 0; at + sizeof(word) <= size; at += stride) {
        uintptr_t pointer = *(const word *)(start + at) & (uintptr_t)0xffffffffffff;
        if (pointer - lowest <= span) mark((const char *)pointer);
    }
}

static void mark_pending(void) {
    while (pending_count) {
        const struct block *block = &blocks[pending[--pending_count]];
        mark_from(block->start, block->size);
    }
}

/* The program comes first, and is all that we want. */
static int mark_from_thread_locals(struct dl_phdr_info *program, size_t size, void *unused) {
    (void)size, (void)unused;
    for (int at = 0; at < program->dlpi_phnum; at++)
        if (program->dlpi_phdr[at].p_type == PT_TLS && program->dlpi_tls_data)
            mark_from(program->dlpi_tls_data, program->dlpi_phdr[at].p_memsz);
    return 1;
}

static int all_are_marked(void) {
    mark_pending();
    for (uint32_t at = 0; at < live_count; at++)
        if (!blocks[by_address[at]].is_marked) return 0;
    return 1;
}

/* Leaves unmarked the blocks that are lost, and returns whether there are any. */
static int has_lost_blocks(void) {
    if (!is_watching_heap || has_lost_track || !(disprove_examination->kinds & LEAKS)) return 0;
    sort_live_blocks();
    if (!live_count) return 0;
    mark_from((const char *)kept, kept_count * sizeof *kept);
    for (uint32_t at = 0; at < held_count; at++) mark_from(held[at].start, held[at].size);
    if (all_are_marked()) return 0;
    for (uint32_t at = 0; at < block_count; at++)
        if (blocks[at].is_live && !blocks[at].is_own) mark_from(blocks[at].start, blocks[at].size);
    mark_from(disprove_data_first, SIZE_OF(data));
    mark_from(disprove_bss_first, SIZE_OF(bss));
    dl_iterate_phdr(mark_from_thread_locals, NULL);
    return !all_are_marked();
}

void __disprove_keep(const void *value, unsigned long size) {
    for (; is_watching_heap && size >= sizeof *kept; size -= sizeof *kept, value = (const uintptr_t *)value + 1) {
        has_lost_track |= kept_count == MOST_KEPT;
        if (has_lost_track) return;
        copy_unchecked((char *)&kept[kept_count], value, sizeof *kept);
        kept_count += kept_count == 0 || kept[kept_count] != kept[kept_count - 1];
    }
}

void __disprove_lend(const volatile void *pointer) {
    if (!disprove_is_examined) return;
    __disprove_keep(&pointer, sizeof pointer);
    disprove_note_lent((const void *)pointer);
}

void __disprove_hold(const void *object, unsigned long size) {
    has_lost_track |= held_count == MOST_HELD;
    if (has_lost_track) return;
    held[held_count].start = object;
    held[held_count++].size = size;
}

void __disprove_let_go(const void *object) {
    for (uint32_t at = 0; at < held_count; at++)
        if (held[at].start == object) held[at].size = 0;
}

/* What an earlier call lost is that call's fault, and is found when it is the entry. */
void __disprove_before_entry(int answers_for_earlier_blocks) {
    is_past_set_up = 1;
    if (answers_for_earlier_blocks && !has_lost_blocks()) return;
    for (uint32_t at = 0; at < block_count; at++) blocks[at].is_own &= answers_for_earlier_blocks && blocks[at].is_marked;
}

static __attribute__((noreturn)) void end_with_leak(const struct block *block) {
    struct examination *examination = disprove_examination;
    for (examination->caller_count = 0; examination->caller_count < MOST_CALLERS; examination->caller_count++)
        examination->callers[examination->caller_count] = block->callers[examination->caller_count];
    examination->leaked_bytes = block->size;
    examination->leaked_in_teardown = disprove_is_in_teardown;
    disprove_is_in_entry = 1;
    disprove_is_in_teardown = 0;
    disprove_end(LEAK, (block->callers[0] * 31 + block->callers[1]) * 31 + block->callers[2]);
}

static int is_entrys_leak(const struct block *block) {
    return block->is_live && block->is_own && !block->is_marked && (block->is_from_entry || !disprove_is_in_teardown);
}

void __disprove_find_leaks(void) {
    if (!has_lost_blocks()) return;
    /* The top of a lost structure tells the most. In a cycle, that is the last one that this leaves unmarked. */
    for (uint32_t at = 0, top = block_count; at <= block_count; at++) {
        if (at == block_count && top < block_count) end_with_leak(&blocks[top]);
        if (at == block_count || !is_entrys_leak(&blocks[at])) continue;
        mark_from(blocks[at].start, blocks[at].size);
        mark_pending();
        if (top == block_count || blocks[top].is_marked) top = at;
    }
}

int __disprove_start_teardown(void) {
    int has_own_block = 0;
    for (uint32_t at = 0; is_watching_heap && at < block_count; at++)
        has_own_block |= blocks[at].is_live && blocks[at].is_own && blocks[at].is_from_entry;
    disprove_is_in_teardown = has_own_block && disprove_examination->kinds & LEAKS && !disprove_examination->teardown_fails;
    return disprove_is_in_teardown;
}

uint64_t disprove_hash_heap(uint64_t hash) {
    static uint64_t never_the_same;
    for (uint32_t at = 0; at < block_count; at++)
        if (blocks[at].is_live) hash = disprove_hash_bytes(hash, blocks[at].start, blocks[at].start + blocks[at].size);
    return has_lost_track ? ++never_the_same : hash;
}
