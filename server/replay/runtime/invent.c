/* Invents the values past the end of a tape. Each stream of draws keeps one style for a whole run,
   so that long arrays come out equal, ordered or sparse as often as they come out random. */

enum style {
    TINY, SMALL, WORD, BOUNDARY, ANY_SIZE, UNIFORM, /* each draw anew */
    MIXED, CONSTANT, RISING, FALLING, MOSTLY_CONSTANT, MOSTLY_NONZERO, MOSTLY_ZERO, STYLE_COUNT
};

struct stream { uint64_t run, value; uint32_t rarity; enum style style; };

static struct stream streams[1024];
static uint64_t random_state, run_number;
static enum style shared_style;
static uint32_t sharing;

static uint64_t random_bits(void) {
    uint64_t mixed = random_state += 0x9e3779b97f4a7c15u;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9u;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebu;
    return mixed ^ mixed >> 31;
}

static uint32_t below(uint32_t limit) { return (random_bits() >> 32) * limit >> 32; }

void disprove_start_inventing(uint64_t seed) {
    random_state = seed;
    run_number++;
    shared_style = below(STYLE_COUNT);
    sharing = below(3) * 4; /* eighths of the streams that take the shared style */
}

static struct value any_word(void) {
    uint32_t count = disprove_exchange->word_count;
    /* The list starts with the likelier words. */
    return count ? disprove_exchange->words[below(1 + below(count)) % MOST_WORDS] : (struct value){.kind = I32};
}

static uint64_t fresh_float(enum kind kind, enum style style) {
    static const double boundaries[] = {
        0.0, -0.0, 1, -1, 0.5, 1e-45, 3.4028234e38, -3.4028234e38, 1.7976931348623157e308, 5e-324,
        2147483648.0, __builtin_inf(), -__builtin_inf(), __builtin_nan("")};
    double unit = (double)(int32_t)random_bits() / 2147483648.0;
    union floats word = {disprove_convert(any_word(), F64)};
    switch (style) {
    case TINY: return disprove_float_bits(unit, kind);
    case SMALL: return disprove_float_bits(below(2) ? (int)(unit * 10) : unit * 10, kind);
    case WORD: return disprove_float_bits(below(2) ? word.twice : word.twice * unit, kind);
    case BOUNDARY: return disprove_float_bits(boundaries[below(sizeof boundaries / sizeof *boundaries)], kind);
    case ANY_SIZE: return disprove_float_bits(unit * (1u << below(32)), kind);
    default: return random_bits();
    }
}

static uint64_t fresh(enum kind kind, enum style style, uint32_t most) {
    static const uint8_t widths[] = {1, 8, 8, 16, 16, 32, 32, 64, 64};
    if (kind == BOOL) return below(2);
    if (kind == CHOICE) return below(most + 1);
    if (kind == F32 || kind == F64) return fresh_float(kind, style);
    if (kind == LENGTH) {
        if (style == WORD) return disprove_convert(any_word(), kind) + below(3);
        return style == UNIFORM ? below(1 + below(most + 1)) : below(style == ANY_SIZE ? 33 : 9);
    }
    uint32_t width = widths[kind];
    switch (style) {
    case TINY: return below(2 + below(3));
    case SMALL: return below(8) ? below(2 + below(16)) : -(uint64_t)below(9);
    case WORD: return disprove_convert(any_word(), kind) + (below(4) ? 0 : (uint64_t)below(3) - 1);
    case BOUNDARY: {
        uint64_t power = (uint64_t)1 << (below(2) ? width - 1 : below(width));
        return (below(4) ? power : below(2) ? -power : 0) + below(3) - 1;
    }
    case ANY_SIZE: {
        if (width == 8) return ' ' + below(95);
        uint64_t size = random_bits() >> (63 - below(width));
        return below(4) ? size : -size;
    }
    default: return random_bits();
    }
}

static uint64_t in_style(enum kind kind, uint32_t stream_id, uint32_t most) {
    struct stream *stream = &streams[stream_id * 2654435761u >> 22];
    if (stream->run != run_number) {
        stream->run = run_number;
        stream->style = below(8) < sharing ? shared_style : below(STYLE_COUNT);
        stream->rarity = 2u << below(1 + below(17));
        stream->value = fresh(kind, below(MIXED), most);
    }
    switch (stream->style) {
    case MIXED: return fresh(kind, below(MIXED), most);
    case CONSTANT: return stream->value;
    case RISING: return stream->value++;
    case FALLING: return stream->value--;
    case MOSTLY_CONSTANT: return below(stream->rarity) ? stream->value : fresh(kind, below(MIXED), most);
    case MOSTLY_NONZERO:
        if (!below(stream->rarity)) return 0;
        return kind == CHOICE ? 1 + below(most) : disprove_convert((struct value){.bits = 1, .kind = I32}, kind);
    case MOSTLY_ZERO: return below(stream->rarity) ? 0 : fresh(kind, below(MIXED), most);
    default: return fresh(kind, stream->style, most);
    }
}

/* Large sizes make slow runs, so the search asks for them by itself. */
uint64_t disprove_invent(enum kind kind, uint32_t stream_id, uint32_t most) {
    enum { LONGEST_INVENTED = 300 };
    if (kind != LENGTH || most <= LONGEST_INVENTED) return in_style(kind, stream_id, most);
    return in_style(kind, stream_id, LONGEST_INVENTED) % (LONGEST_INVENTED + 1);
}
