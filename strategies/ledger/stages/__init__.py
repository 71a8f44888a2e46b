"""Reading the stages of repairs: from columns of times or durations, or from states."""
