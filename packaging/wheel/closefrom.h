#ifndef SHOAL_WHEEL_CLOSEFROM_H
#define SHOAL_WHEEL_CLOSEFROM_H

/* glibc's own is newer than the glibc that the wheel is made for. */
#define closefrom wheel_closefrom
void closefrom(int first);

#endif
