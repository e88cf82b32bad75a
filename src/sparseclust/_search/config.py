"""The thresholds and budgets of the search and the refinement, each with its reason.

The score's own numbers are fitted, and are in `score.json`. A change here that alters the pool or
a measure calls for `bench/train_score.py` and `bench/train_long.py`.
"""

from .._methods.loop import Stop

# Categories
UNRELATED = 0.002  # the chance that a category which is unrelated to all else enters the search
DETERMINED = 0.99  # the share of rows in which one category settles another, if they are the same
LEVEL_PRIOR = 0.5  # rows, added to each level in each class
LEVEL_PRICE = 1.0  # nats for each parameter of a category, as in the AIC
LEVEL_FLOOR = (
    0.05  # added to a level's variance within the clusters, so that a rare one is no outlier
)
CLASS_STEPS = 24  # of EM; in the first quarter of them every variable counts
FAINT = 0.05  # of a start's memberships, beside even ones
FAINT_STARTS = 6
DRAWN_CLASSES = 4  # starts from memberships drawn at random

# Counts
VARIABLE_GENES = 2000  # of a long table of cells; the others add more noise than signal

# Scalings
ASINH_MISFIT = 0.1  # of a column's Gaussian quantile plot; below it the column stays linear
ASINH_GAIN = 0.5  # an asinh must halve the misfit: one that only dents it has met separate groups
ASINH_COFACTORS = (4, 1, 0.4, 0.15)  # times the typical distance from the origin
LOCAL_GAIN = 0.7  # some column's local spread must be this far below its deviation to matter
LOG_COLUMNS = 50  # from here, columns are many measurements of one kind and can share a logarithm
FLOAT32_SPREAD = 0.01  # of a deviation; groups that are tighter lose their digits in float32
WIDE = 1000  # columns, from which a scaling for each one finds nothing that the others miss
COSINE_COLUMNS = 8  # with no more, a row's length is too much of what it tells to give up
SHARED_UNIT = 5  # how far the wider columns may exceed the median one, if they share a unit

# Strays
STRAY_NORM = 4.0  # times the median squared norm; nearer rows are not looked at
STRAY_NEIGHBOR = 3  # so that four rows that lie far out together are a group
STRAY_GAP = 8.0  # times the median squared norm, which is twice the usual distance between rows
STRAY_ISOLATION = 1 / 16  # of its squared norm; a row with nearer neighbours is one of a far group
STRAY_CUT = 2.0  # times the squared distance to a centre that 99% of the other rows are within
LEAST_SPREAD = 0.05  # of outlier scores, in units of a cluster, lest a near tie make an outlier

# Starts
MOST_AXES = 50  # principal axes under a graph; more add noise to the distances
NEIGHBORS = (3, 10)  # the range of a graph's degree; within it, a third of a mean cluster
TELEPORT = 0.05  # of a graph's weight, spread over all pairs so that islands get no eigenvector
OVERCLUSTERING = 3  # times the clusters, before merging, so that every group gets a centre
WHITENED_AXES = 20  # with more, chance alone separates a partition
ROWS_PER_AXIS = 6  # likewise
PAIRED_COLUMNS = 1024  # whose correlations are all taken; the cost is their square
RESTART_COLUMNS = 256  # the heaviest; a restart is for signals in few columns
THREADED_VALUES = 1 << 15  # of the sample; with fewer, the interpreter takes most of the time
FULL_POOL_CLUSTERS = 51  # with more the sample grows, and graphs and measures cost too much
CLEAR = 2.2  # deviations from a cluster to its boundaries; halving a uniform gives 1.73
VERY_CLEAR = 2.6  # the same for a small table, where the pool costs little
START = Stop(max_iter=12, tol=0.05)  # of k-means on principal scores
OVERCLUSTERED = Stop(max_iter=3, tol=0.1)  # the merges mend what these iterations leave

# The sketch
SKETCH_ROWS = 32  # for each cluster, so that each of its centres before merging has ten
SKETCH_SHARE = 1 / 64  # of a long table, since groups that overlap need more rows to tell apart
AMPLE_SKETCH_ROWS = 400  # for each cluster
MOST_SKETCH_ROWS = 1 << 18
MOST_SKETCH_VALUES = 1 << 27
FEW_TO_PROJECT = 16  # columns; their noise is too little to hide groups
OFF_AXES = 2.0  # times what chance gives; clusters that differ more need the other axes too
SKETCH_WORK = 1 << 18  # starts x centres x rows; merging leaves little for more starts to gain
FAR_OUT = 2.0  # times a Gaussian's reach; if all the farthest rows lie beyond, so may others
MISSED = 0.03  # of fresh rows' sum of squares, that may lie beyond that reach
REDRAWS = 3
AS_EXPECTED = 1.25  # times the sum of squares in a sketch's rows, that all rows may leave
MERGING_STAGES = (1.4, 1.1, 1.0)  # times the clusters
SKETCH = Stop(max_iter=20, tol=0.01, patience=3)

# The shortcut
SHORTCUT_VALUES = 1 << 21  # a table of so many takes it, even if its rows are few
SHORTCUT_AXES = 1 << 20  # values, that the axes may hold however small the table
SHORTCUT_COLUMNS = 48  # the best explained, on which its groups are judged
SAME_LABELS = 0.997  # the share of rows on which a plainer model must agree with its k-means
NOISE_COLUMN = 0.5  # of the best column's explained share; a restart turns weaker ones down
RESTARTS = 4
RESTART_GAIN = 1.1  # in information, that earns another
SAME_SPREAD = 1.3  # between all columns, if standardising would change nothing
INFORMATION = (0.9, 1.1)  # times log(c); a cut of few columns stays below it, one of many overfits
AS_TELLING = 0.2  # nats a row, by which two sketches of the same groups can differ
DOUBTFUL = 0.03  # of what the sure columns explain
EVEN = 0.1  # the deviation of the columns' log variances, below which their units serve
NO_CUT = 1.5  # deviations from a cluster to its nearest boundary; halving a Gaussian gives 1.32
LEFT_OVER = 1.3  # times the noise's edge, that an eigenvalue within the clusters may reach
SKEWNESS = 0.3  # that a Gaussian column may show within the clusters, beyond chance
KURTOSIS = 0.6  # likewise

# Candidates
EXPLORE = Stop(max_iter=3, tol=0.01)  # under a mild penalty, while columns can still return
SETTLE = Stop(max_iter=8, tol=0.03)  # enough to rank candidates; the winner is iterated further
MIXTURE = Stop(max_iter=25, tol=1e-3)
FALSE_DISCOVERIES = 0.05
WITH_GAPS = 25  # times as strict a test of columns
SHARPER_PENALTIES = (0.5, 0.75, 0.875)  # of the way from the penalty to the best column
SHARPER_GAIN = 1.02  # how much better a higher penalty must explain the kept columns
MIXTURE_STARTS = 3  # distinct partitions of the pool that a mixture is fitted from

# Ranking
TEMPERATURE = 0.03  # of ARI: the score's error, within which candidates share the vote
ALTERNATIVE_TEMPERATURE = 0.1  # flatter, since a user who asks for more doubts the score
SAME = 0.99  # the ARI from which two partitions are one, and the plainer model is taken
SIMILAR = 0.94  # the same, for a plainer model that also scores about as well
AS_WELL = 0.02  # of predicted ARI
BLIND = 0.3  # the ARI with the embedding's groups, up to which the sample has not seen them
SMALL_CLUSTER = 0.1  # of an even share of the rows
SMALL_CLUSTER_LEAD = 10.0  # nats of dependence that overrule the score on such a cluster
HANDFUL = 8  # rows of a long, wide table's sample, below which a cluster may be of far rows alone
HANDFUL_LEAD = 100.0  # nats, by which it must beat the partitions that have none such
NO_HALVING = 1.8  # the clearance that all clusters of those need
DISTINCT = 0.7  # the ARI below which a grouping is an alternative
PUBLISHED_LEAD = 1.5  # times the nats of sparcl's route, that another fit under its bound needs

# The verdict
COPIES = 0.1  # the share of every column's values that must repeat, before rows are compared
CONTINUOUS = 0.6  # distinct values of a column for each distinct row, if repeats are no chance
FEWEST_ORIGINALS = 33  # distinct rows; fewer may be so many exact groups
CERTAIN = 20.0  # the log odds of clusters that are each one row many times over
BEYOND_DOUBT = 4.0  # the log odds from which no cloud need be simulated
RELATED_CLASSES = 25.0  # nats of a latent class model, which independent categories stay below
CLOUD_COLUMNS = 32  # the best explained, whose ranks are compared with those of one cloud
TOUCHING = 2.4  # the clearance below which about 1% of two clusters' rows cross their boundary

# The number of clusters
NUMBERS_TRIED = 32  # even past a lower `max_clusters`, to tell whether that is too low
PILOT_CLUSTERS = 4  # enough to find the columns of many groups, too few to be misled by two
PILOT_VIEWS = 3  # distinct candidates of that pool, whose columns are looked in
FEW_AXES = 8  # of a view; more would bury a few groups in noise
LADDER = (*range(2, 13), 15, 20, 32, 51)  # between the higher steps, only a jump tells
JUMPS = 3  # the best of each tree, which are tried besides
LEAST_JUMP = 0.35  # in the logarithm of a merge's cost; noise gives up to this
SMALL_GROUP_POWER = 1 / 3  # of the sizes in a merge's cost, where Ward's rule has 1
PLAIN_JUMP = 1.0  # from which a sketch's number is worth checking without a pool

# Later batches
DRIFT_Z = (
    4.0  # standard errors beyond the largest of so many, from which a batch is unlike the rest
)
DRIFT_NOISE = 1e-3  # of a variance, added to a squared standard error
NEW_GROUP = 12.0  # squared deviations from every part; the halves of one Gaussian lie 7 apart
FAR_PART = (
    100.0  # squared deviations, from which a small part is strays rather than a cluster's tail
)
NEW_PIECES = 64  # the most that a batch is cut into, to look for such groups
NEW_GROUP_COLUMNS = 256  # of those kept, and as many of those that have changed
LEAST_WITHIN = 0.05  # of the median column's variance within the parts, lest a quiet one decide
STREAM_REACH = 5.0  # radii of a cluster beyond the farthest centre, from which a row is a stray

# The gap statistic
GAP_GRID = 8
GAP_STEP = Stop(max_iter=10, tol=0.03)

# Refinement on all rows
LONG = 20_000  # rows, from which centres may creep on after all that matters is settled
PATIENCE = 3  # iterations, before that can be told
ANCHOR_ERROR = 0.4  # cluster radii, over the rows a cluster from which a soft fit extrapolates
RUNG = Stop(max_iter=60, tol=3e-3, patience=3)  # on a share of the rows, before all
ROUNDS = 6  # of fitting the kept columns and checking the others
ROUGH = Stop(max_iter=300, tol=1e-2)  # of fits that only prepare the final one
CHEAP_PASS = 1 << 23  # values; in a table of no more, any column that passes starts a round
SURELY = 0.01  # in a larger one, the chance that some noise column does
LATE_WEIGHT = 0.1  # the share of the weight that new columns need for a third round
FEW_COLUMNS = 100  # up to here every significant column is kept
REPRODUCED = 0.85  # the ARI with the fit on all columns that fewer of them must reach
PREDICTED = 0.9  # of the ARI on rows left out, likewise
SEPARATION_KEPT = 0.9  # of the gap between clusters, on rows left out, that they must keep
APART = 0.8  # of the hard fit's distance between two centres, that a soft fit must keep
TOGETHER = 0.25  # of it, below which they have run together; a given m may well move them
DRIFT = 0.01  # the cosine distance from the hard weights, beyond which a soft fit keeps those
FIRST_LOOK = Stop(max_iter=3, tol=0.05)  # at all rows, before the penalty is set for them
TRIAL = Stop(max_iter=30, tol=1e-2)  # of a fuzzifier, on the sample
SELECTION_STEPS = 8  # of a mixture on all rows, before its columns are fixed
