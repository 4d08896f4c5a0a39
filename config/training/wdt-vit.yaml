# WDT-ViT (section 4.1). The paper used 8 GPUs; fewer accumulate gradients to the same batch.
# To start from an imported OSTrack-384 instead: --set start_from=FILE --set eliminate_over=null
model: wdt-vit
start_from: mae_pretrain_vit_base.pth  # MAE's ViT-B, as OSTrack starts
out: runs/wdt-vit

data:
  sets:
    - path: data/LaSOT  # with its training_set.txt
    - path: data/GOT-10k
    - path: data/COCO
    - path: data/TrackingNet
  centre_jitter: 4.5
  scale_jitter: 0.5
  flip: crop

# An epoch is 60,000 pairs.
batch: 24
total_batch: 192
steps: 93750                   # 300 epochs
drop_at: 75000                 # 240
eliminate_over: [6250, 31250]  # 20 to 100
lr: 4.0e-4
lr_scales: {encoder: 0.1}
weight_decay: 1.0e-4
precision: fp32

wave_losses: true
positive_weight: 1.0
contrast_weight: 0.5
