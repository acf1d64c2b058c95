#!/bin/bash
# sbatch [--gpus=1] array.sbatch STUDY FOLDER [OPTIONS]: trains a shard of the study into FOLDER in each task.
#SBATCH --array=0-3
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

shard=$SLURM_ARRAY_TASK_ID
pinnfleet study "$1" --shard "$shard/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" --out "$2/shard-$shard" --resume "${@:3}" &
program=$!

# On pre-emption Slurm sends TERM and requeues the task. Shortly before the time limit it sends USR1, and the task
# requeues itself. Either way the program saves first.
trap 'kill -TERM $program' TERM
trap 'out_of_time=yes; kill -TERM $program' USR1
wait $program # a trapped signal cuts this short
wait $program
status=$?
if [[ $status == 75 && $out_of_time ]]; then scontrol requeue "$SLURM_JOB_ID"; fi
exit $status
