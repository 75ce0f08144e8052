#ifndef SHOAL_WHEEL_LLC_H
#define SHOAL_WHEEL_LLC_H

/* A whole program, which prints and may exit. Only the wheel's llc calls it. */
int shoal_private_llc(int count, const char **words);

#endif
