//! Records and imports profiles of JITs, models the CPU frontend and predicts what a layout would buy.
