# The root of a function of one number. Header only.

from libc.math cimport fabs

ctypedef double (*Function)(double x, void* context) noexcept nogil


cdef inline double root_between(Function function, void* context, double near, double near_value, double far,
                                double far_value, double resolution) noexcept nogil:
    # Chandrupatla (1997). The ends' values differ in sign, and the error is resolution (1/2 + |root|).
    cdef double share = 0.5, point, value, old, old_value, least, place, height
    while near_value != 0:
        point = near + share * (far - near)
        value = function(point, context)
        old, old_value = near, near_value
        if (value < 0) != (near_value < 0):
            old, old_value, far, far_value = far, far_value, near, near_value
        near, near_value = point, value
        least = resolution * (0.5 + fabs(near)) / fabs(far - near)
        if not least < 0.5:
            break
        # The inverse parabola through the three points is used where it is monotone.
        place, height = (near - far) / (old - far), (near_value - far_value) / (old_value - far_value)
        share = 0.5
        if height * height < place and (1 - height) * (1 - height) < 1 - place:
            share = near_value / (old_value - far_value) * (
                (old - near) / (far - near) * far_value / (old_value - near_value)
                + old_value / (near_value - far_value))
        share = least if not share > least else min(share, 1 - least)
    return near if fabs(near_value) <= fabs(far_value) else far
