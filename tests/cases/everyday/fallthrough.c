int rank(int kind)
{
    int r = 0;
    switch (kind) {
    case 2:
        r++;
        [[fallthrough]];
    case 1:
        r++;
    }
    return r;
}

unsigned mix(unsigned a, unsigned b)
{
    return a ^ (b >> 3);
}
