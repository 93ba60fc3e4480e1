-- Whether a batch is in the log already, for when Redis is too full to start the commit's own script.
write_nothing()
return is_committed(unpack(ARGV))
