#include "offergate/local/master.h"
