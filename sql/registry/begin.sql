-- Takes the write lock at once, so that nothing changes between the plan and its writes.
BEGIN IMMEDIATE
