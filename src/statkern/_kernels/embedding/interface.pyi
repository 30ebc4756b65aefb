from statkern._kernels.runtime.pool import polling_switch as polling_switch

table: object
