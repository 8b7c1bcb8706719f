/* A packet is a length byte, that many bytes of payload, and a checksum. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static uint8_t sum_of(const uint8_t *bytes, size_t length) {
    uint8_t sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += bytes[i];
    return sum;
}

/* The test of the size forgets the checksum. */
bool packet_is_valid(const uint8_t *packet, size_t size) {
    if (size < 1 || size < 1u + packet[0])
        return false;
    return sum_of(packet + 1, packet[0]) == packet[1 + packet[0]];
}
