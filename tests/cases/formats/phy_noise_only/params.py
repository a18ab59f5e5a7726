dat_path = "x.dat"
sample_rate = 30000.0
