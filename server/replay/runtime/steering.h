/* What the search and the runtime tell each other beyond a batch and its reply. It is also in steering.rs. */

enum { MOST_TIES = 8, MOST_FEATURES = 4096, MOST_TEXTS = 256, LONGEST_TEXT = 56, BLOCK_MAP_SIZE = 1 << 21 };

/* A feature is its kind, shifted, and its slot in a map. */
enum feature { NEW_EDGE, CHEAPER_EDGE, CLOSER, NEW_COUNT, FEATURE_SHIFT = 24 };

/* These go with a logged comparison's width. Its place is in the upper half. */
enum { HAS_CONSTANT = 1 << 8, WAS_EVER_EQUAL = 1 << 9 };

struct compared_texts {
    uint32_t place;
    uint16_t is_equal, is_search; /* A search would succeed with the second text put before the first. */
    uint32_t sizes[2];
    uint8_t bytes[2][LONGEST_TEXT];
};

struct steering {
    uint64_t rewards_cheaper; /* A run is new if it takes a known edge at less cost. */
    uint64_t compares_per_place;
    uint64_t calls_site;      /* It chooses the calls before the entry, or is 0. */
    uint64_t realigns;        /* The jobs were made from logged runs, so their values have the right kinds. */
    uint64_t tie_count;
    uint64_t ties[MOST_TIES]; /* Comparisons that mend.c keeps equal. */

    uint64_t feature_count, text_count, spare[2];
    uint32_t features[MOST_FEATURES];
    struct compared_texts texts[MOST_TEXTS];
    uint8_t reached[BLOCK_MAP_SIZE]; /* By a quarter of the block's address. */
    uint8_t cheapness[MAP_SIZE];
};
