"""Free text as features: `terms` finds them, a `vocabulary` weighs them, and `block` fits one."""
